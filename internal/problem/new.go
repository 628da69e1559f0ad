package problem

// New returns a problem that is in no file, such as one with a flag.
func New(cause, fix string) error { return Problem{Cause: cause, Fix: fix} }

// InFile returns a problem with a file as a whole.
func InFile(path, cause, fix string) Problem {
	return Problem{Position: Position{File: path}, Cause: cause, Fix: fix}
}
