-- The nodes of the CHASM component tree of an execution, by path.
ALTER TABLE executions ADD chasm_node_map map<text, blob>;
ALTER TABLE executions ADD chasm_node_map_encoding text;
