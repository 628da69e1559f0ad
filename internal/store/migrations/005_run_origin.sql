-- What started a run, by which --resume finds it. Both are empty for a run of an earlier version.
ALTER TABLE runs ADD COLUMN suite_file TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN command TEXT NOT NULL DEFAULT '';
-- True from a command's start until it has gated the run and written its files.
ALTER TABLE runs ADD COLUMN in_progress BOOLEAN NOT NULL DEFAULT FALSE;
