-- The visibility store as it was created by Temporal 1.24.1 to 1.26.1.
-- A description of that shape, to be replayed on 0.1@1.26.2 with no rows in it. It is not a migration.

-- The triggers and the keyword-list index name columns that this shape lacks.
DROP TRIGGER executions_visibility_ai;
DROP TRIGGER executions_visibility_ad;
DROP TRIGGER executions_visibility_au;
DROP TABLE executions_visibility_fts_keyword_list;

DROP INDEX by_temporal_pause_info;

ALTER TABLE executions_visibility DROP COLUMN TemporalPauseInfo;

-- Full-text index over the keyword lists of executions_visibility, matched by rowid. The server joins the items of a
-- list with U+2661, and only that character separates tokens, so each item is matched whole.
CREATE VIRTUAL TABLE executions_visibility_fts_keyword_list USING fts5 (
  TemporalChangeVersion,
  BinaryChecksums,
  BuildIds,
  KeywordList01,
  KeywordList02,
  KeywordList03,
  content = 'executions_visibility',
  tokenize = 'unicode61 remove_diacritics 0 categories ''C* L* M* N* P* S* Z*'' separators ''♡'''
);

CREATE TRIGGER executions_visibility_ai AFTER INSERT ON executions_visibility
BEGIN
  INSERT INTO executions_visibility_fts_text (rowid, Text01, Text02, Text03)
  VALUES (new.rowid, new.Text01, new.Text02, new.Text03);
  INSERT INTO executions_visibility_fts_keyword_list (
    rowid, TemporalChangeVersion, BinaryChecksums, BuildIds, KeywordList01, KeywordList02, KeywordList03
  ) VALUES (
    new.rowid, new.TemporalChangeVersion, new.BinaryChecksums, new.BuildIds, new.KeywordList01, new.KeywordList02,
    new.KeywordList03
  );
END;

CREATE TRIGGER executions_visibility_ad AFTER DELETE ON executions_visibility
BEGIN
  INSERT INTO executions_visibility_fts_text (executions_visibility_fts_text, rowid, Text01, Text02, Text03)
  VALUES ('delete', old.rowid, old.Text01, old.Text02, old.Text03);
  INSERT INTO executions_visibility_fts_keyword_list (
    executions_visibility_fts_keyword_list, rowid, TemporalChangeVersion, BinaryChecksums, BuildIds, KeywordList01,
    KeywordList02, KeywordList03
  ) VALUES (
    'delete', old.rowid, old.TemporalChangeVersion, old.BinaryChecksums, old.BuildIds, old.KeywordList01,
    old.KeywordList02, old.KeywordList03
  );
END;

CREATE TRIGGER executions_visibility_au AFTER UPDATE ON executions_visibility
BEGIN
  INSERT INTO executions_visibility_fts_text (executions_visibility_fts_text, rowid, Text01, Text02, Text03)
  VALUES ('delete', old.rowid, old.Text01, old.Text02, old.Text03);
  INSERT INTO executions_visibility_fts_text (rowid, Text01, Text02, Text03)
  VALUES (new.rowid, new.Text01, new.Text02, new.Text03);
  INSERT INTO executions_visibility_fts_keyword_list (
    executions_visibility_fts_keyword_list, rowid, TemporalChangeVersion, BinaryChecksums, BuildIds, KeywordList01,
    KeywordList02, KeywordList03
  ) VALUES (
    'delete', old.rowid, old.TemporalChangeVersion, old.BinaryChecksums, old.BuildIds, old.KeywordList01,
    old.KeywordList02, old.KeywordList03
  );
  INSERT INTO executions_visibility_fts_keyword_list (
    rowid, TemporalChangeVersion, BinaryChecksums, BuildIds, KeywordList01, KeywordList02, KeywordList03
  ) VALUES (
    new.rowid, new.TemporalChangeVersion, new.BinaryChecksums, new.BuildIds, new.KeywordList01, new.KeywordList02,
    new.KeywordList03
  );
END;
