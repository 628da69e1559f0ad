package runner

import (
	"errors"
	"os"
)

// spool keeps records in a temporary file, so that they take no memory. The zero value is ready.
// Any number of goroutines may read while none adds.
type spool struct {
	file         *os.File
	needsRemoval bool // the file could not be removed while open
	size         int64
}

// spoolRange locates a record in a spool.
type spoolRange struct {
	offset int64
	size   int
}

func (s *spool) add(record []byte) (at spoolRange, err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "assay-*"); err != nil {
			return at, err
		}
		s.needsRemoval = os.Remove(s.file.Name()) != nil // With no name, not even a kill leaves it behind.
	}
	if _, err = s.file.WriteAt(record, s.size); err != nil {
		return at, err
	}
	at = spoolRange{s.size, len(record)}
	s.size += int64(len(record))
	return at, nil
}

func (s *spool) read(at spoolRange) ([]byte, error) {
	record := make([]byte, at.size)
	_, err := s.file.ReadAt(record, at.offset)
	return record, err
}

func (s *spool) close() error {
	if s.file == nil {
		return nil
	}
	err := s.file.Close()
	if s.needsRemoval {
		err = errors.Join(err, os.Remove(s.file.Name()))
	}
	return err
}
