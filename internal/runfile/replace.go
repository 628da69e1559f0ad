package runfile

import (
	"io"

	"github.com/assay/assay/internal/atomicfile"
)

// Replace is atomicfile.Write.
func Replace(path string, write func(io.Writer) error) error { return atomicfile.Write(path, write) }

// Writable is atomicfile.CheckWritable.
func Writable(path string) error { return atomicfile.CheckWritable(path) }
