"""What each kind of statement does to the model. A handler takes the catalog and a node, and gives the actions."""
