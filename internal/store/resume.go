package store

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/assay/assay/internal/eval"
)

// Origin is what started a run. It is empty for a run that an earlier version stored.
type Origin struct {
	// SuiteFile is an absolute path on the machine that ran it.
	SuiteFile string
	Command   string
}

// RunRecord is a run's header, with what started the run and whether it is in progress.
type RunRecord struct {
	*eval.Run
	Origin
	// InProgress is true from BeginRun to FinishRun.
	InProgress bool
}

// Unfinished reports whether a run lacks samples, or its command ended before it had used them.
func (r RunRecord) Unfinished() bool { return r.InProgress || r.Status != eval.Complete }

// EarlierResults says what becomes of the results that a resumed run already has.
type EarlierResults int

const (
	// KeepResults leaves them until WriteResults replaces them.
	KeepResults EarlierResults = iota
	// BackUpResults keeps them as a backup until FinishRun. WriteResults leaves the backup alone, and BackupLines reads it.
	BackUpResults
	// DeleteResults deletes them, and their backup.
	DeleteResults
)

// BeginRun stores the header of a run that starts or resumes, and deletes every document that was made from its earlier results,
// such as a verdict. It is one transaction, so that a header is never paired with the results of another setup.
func (s *Store) BeginRun(ctx context.Context, run *eval.Run, origin Origin, earlier EarlierResults) error {
	steps := []step{
		newStep(`UPDATE runs SET suite_file = $2, command = $3, in_progress = TRUE WHERE id = $1`,
			run.ID, origin.SuiteFile, origin.Command),
		newStep(`DELETE FROM documents WHERE id = $1`, run.ID),
		newStep(`DELETE FROM index_parts WHERE owner = $1`, run.ID),
	}
	switch earlier {
	case BackUpResults:
		steps = append(steps, newStep(deleteBackup, run.ID),
			newStep(`UPDATE result_blocks SET first_index = first_index + $2 WHERE run_id = $1`, run.ID, backupOffset))
	case DeleteResults:
		steps = append(steps, newStep(`DELETE FROM result_blocks WHERE run_id = $1`, run.ID))
	case KeepResults:
	}
	return s.saveRun(ctx, run, steps...)
}

const deleteBackup = `DELETE FROM result_blocks WHERE run_id = $1 AND first_index < 0`

// FinishRun records that a complete run's command has finished, and deletes the backup of its results.
func (s *Store) FinishRun(ctx context.Context, id string) error {
	err := s.writer.execAll(ctx, newStep(`UPDATE runs SET in_progress = FALSE WHERE id = $1`, id), newStep(deleteBackup, id))
	return wrapError("saving the run", err)
}

const selectRecords = `SELECT header, suite_file, command, in_progress FROM runs `

// RunRecords returns the runs that have this suite's name or its file, newest first.
func (s *Store) RunRecords(ctx context.Context, suite, suiteFile string) ([]RunRecord, error) {
	records, err := queryAll(ctx, s.reader, scanRecord,
		selectRecords+`WHERE suite = $1 OR suite_file = $2 ORDER BY started_at DESC, id DESC`, suite, suiteFile)
	return records, wrapError("listing runs", err)
}

// RunRecord returns one run, or ErrNotFound.
func (s *Store) RunRecord(ctx context.Context, id string) (RunRecord, error) {
	record, err := firstRow(queryAll(ctx, s.reader, scanRecord, selectRecords+`WHERE id = $1`, id))
	return record, wrapError(fmt.Sprintf("run %q", id), err)
}

func scanRecord(rows *sql.Rows, r *RunRecord) error {
	return rows.Scan(headerColumn{&r.Run}, &r.SuiteFile, &r.Command, &r.InProgress)
}
