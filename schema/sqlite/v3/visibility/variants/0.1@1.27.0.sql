-- The visibility store as it was created by Temporal 1.27.0 to 1.29.7.
-- A description of that shape, to be replayed on 0.1@1.30.0 with no rows in it. It is not a migration.

-- The triggers and the keyword-list index name columns that this shape lacks.
DROP TRIGGER executions_visibility_ai;
DROP TRIGGER executions_visibility_ad;
DROP TRIGGER executions_visibility_au;
DROP TABLE executions_visibility_fts_keyword_list;

DROP INDEX by_temporal_bool_01;
DROP INDEX by_temporal_bool_02;
DROP INDEX by_temporal_datetime_01;
DROP INDEX by_temporal_datetime_02;
DROP INDEX by_temporal_double_01;
DROP INDEX by_temporal_double_02;
DROP INDEX by_temporal_int_01;
DROP INDEX by_temporal_int_02;
DROP INDEX by_temporal_keyword_01;
DROP INDEX by_temporal_keyword_02;
DROP INDEX by_temporal_keyword_03;
DROP INDEX by_temporal_keyword_04;
DROP INDEX by_temporal_low_cardinality_keyword_01;

ALTER TABLE executions_visibility DROP COLUMN TemporalReportedProblems;
ALTER TABLE executions_visibility DROP COLUMN TemporalUsedWorkerDeploymentVersions;
ALTER TABLE executions_visibility DROP COLUMN TemporalBool01;
ALTER TABLE executions_visibility DROP COLUMN TemporalBool02;
ALTER TABLE executions_visibility DROP COLUMN TemporalDatetime01;
ALTER TABLE executions_visibility DROP COLUMN TemporalDatetime02;
ALTER TABLE executions_visibility DROP COLUMN TemporalDouble01;
ALTER TABLE executions_visibility DROP COLUMN TemporalDouble02;
ALTER TABLE executions_visibility DROP COLUMN TemporalInt01;
ALTER TABLE executions_visibility DROP COLUMN TemporalInt02;
ALTER TABLE executions_visibility DROP COLUMN TemporalKeyword01;
ALTER TABLE executions_visibility DROP COLUMN TemporalKeyword02;
ALTER TABLE executions_visibility DROP COLUMN TemporalKeyword03;
ALTER TABLE executions_visibility DROP COLUMN TemporalKeyword04;
ALTER TABLE executions_visibility DROP COLUMN TemporalLowCardinalityKeyword01;
ALTER TABLE executions_visibility DROP COLUMN TemporalKeywordList01;
ALTER TABLE executions_visibility DROP COLUMN TemporalKeywordList02;

-- Full-text index over the keyword lists of executions_visibility, matched by rowid. The server joins the items of a
-- list with U+2661, and only that character separates tokens, so each item is matched whole.
CREATE VIRTUAL TABLE executions_visibility_fts_keyword_list USING fts5 (
  TemporalChangeVersion,
  BinaryChecksums,
  BuildIds,
  TemporalPauseInfo,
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
    rowid, TemporalChangeVersion, BinaryChecksums, BuildIds, TemporalPauseInfo, KeywordList01, KeywordList02,
    KeywordList03
  ) VALUES (
    new.rowid, new.TemporalChangeVersion, new.BinaryChecksums, new.BuildIds, new.TemporalPauseInfo,
    new.KeywordList01, new.KeywordList02, new.KeywordList03
  );
END;

CREATE TRIGGER executions_visibility_ad AFTER DELETE ON executions_visibility
BEGIN
  INSERT INTO executions_visibility_fts_text (executions_visibility_fts_text, rowid, Text01, Text02, Text03)
  VALUES ('delete', old.rowid, old.Text01, old.Text02, old.Text03);
  INSERT INTO executions_visibility_fts_keyword_list (
    executions_visibility_fts_keyword_list, rowid, TemporalChangeVersion, BinaryChecksums, BuildIds,
    TemporalPauseInfo, KeywordList01, KeywordList02, KeywordList03
  ) VALUES (
    'delete', old.rowid, old.TemporalChangeVersion, old.BinaryChecksums, old.BuildIds, old.TemporalPauseInfo,
    old.KeywordList01, old.KeywordList02, old.KeywordList03
  );
END;

CREATE TRIGGER executions_visibility_au AFTER UPDATE ON executions_visibility
BEGIN
  INSERT INTO executions_visibility_fts_text (executions_visibility_fts_text, rowid, Text01, Text02, Text03)
  VALUES ('delete', old.rowid, old.Text01, old.Text02, old.Text03);
  INSERT INTO executions_visibility_fts_text (rowid, Text01, Text02, Text03)
  VALUES (new.rowid, new.Text01, new.Text02, new.Text03);
  INSERT INTO executions_visibility_fts_keyword_list (
    executions_visibility_fts_keyword_list, rowid, TemporalChangeVersion, BinaryChecksums, BuildIds,
    TemporalPauseInfo, KeywordList01, KeywordList02, KeywordList03
  ) VALUES (
    'delete', old.rowid, old.TemporalChangeVersion, old.BinaryChecksums, old.BuildIds, old.TemporalPauseInfo,
    old.KeywordList01, old.KeywordList02, old.KeywordList03
  );
  INSERT INTO executions_visibility_fts_keyword_list (
    rowid, TemporalChangeVersion, BinaryChecksums, BuildIds, TemporalPauseInfo, KeywordList01, KeywordList02,
    KeywordList03
  ) VALUES (
    new.rowid, new.TemporalChangeVersion, new.BinaryChecksums, new.BuildIds, new.TemporalPauseInfo,
    new.KeywordList01, new.KeywordList02, new.KeywordList03
  );
END;
