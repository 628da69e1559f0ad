// Package spool keeps records in a temporary file, so that they take no memory.
package spool

import (
	"errors"
	"os"
)

// File holds records. The zero value is ready.
// Any number of goroutines may read while none adds.
type File struct {
	file         *os.File
	needsRemoval bool // the file could not be removed while open
	size         int64
}

// Range locates a record in a File.
type Range struct {
	offset int64
	size   int
}

// Add stores a record.
func (s *File) Add(record []byte) (at Range, err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "assay-*"); err != nil {
			return at, err
		}
		s.needsRemoval = os.Remove(s.file.Name()) != nil // With no name, not even a kill leaves it behind.
	}
	if _, err = s.file.WriteAt(record, s.size); err != nil {
		return at, err
	}
	at = Range{s.size, len(record)}
	s.size += int64(len(record))
	return at, nil
}

// Read returns a copy of a record.
func (s *File) Read(at Range) ([]byte, error) {
	record := make([]byte, at.size)
	_, err := s.file.ReadAt(record, at.offset)
	return record, err
}

// Close removes the records.
func (s *File) Close() error {
	if s.file == nil {
		return nil
	}
	err := s.file.Close()
	if s.needsRemoval {
		err = errors.Join(err, os.Remove(s.file.Name()))
	}
	return err
}
