package jinja

import "fmt"

const (
	// One rendering may run this many loop iterations, or this many macro calls.
	maxIterations = 100_000
	maxCalls      = 5_000
	// maxWork limits the bytes that one rendering reads and creates, and so its time and memory.
	maxWork = 256 << 20
	// An operation or an entry of a list counts as itemCost bytes.
	itemCost = 16
	// maxNesting limits how deeply brackets and tags are nested in a template's text.
	maxNesting = 200
	// maxDepth bounds the interpreter's own recursion, through expressions, macros and nested values.
	maxDepth = 30_000
	// maxDigits bounds a whole number, as Python does when it prints one.
	maxDigits = 4300
	maxBits   = maxDigits * 3322 / 1000
)

// budget counts what a rendering has used, so that an endless template gives an error instead of hanging.
type budget struct {
	iterations, work, depth int
	exhausted               bool
}

func (b *budget) exhaust(format string, args ...any) {
	b.exhausted = true
	panic(staticError(fmt.Sprintf(format, args...), "make the template do less, or move the work into the dataset"))
}

func (b *budget) countIterations(cost int) {
	if b.iterations += cost; b.iterations > maxIterations {
		b.exhaust("it runs more than %d loop iterations or %d macro calls", maxIterations, maxCalls)
	}
}

// spend counts n values of size bytes each. Call it before creating them.
func (b *budget) spend(n, size int) {
	if n <= 0 || size <= 0 {
		return
	}
	if n > maxWork || size > maxWork || n*size > maxWork-b.work {
		b.exhaust("it handles more than %d MB of text and lists", maxWork>>20)
	}
	b.work += n * size
}

// enter counts one level of recursion. Call leave when that level returns.
func (b *budget) enter() {
	b.spend(1, itemCost)
	if b.depth++; b.depth > maxDepth {
		b.exhaust("its values or macro calls are nested too deeply")
	}
}

func (b *budget) leave() { b.depth-- }

// size returns the cost in bytes of reading or creating a value, not counting the values inside it.
func size(v any) int {
	switch v := v.(type) {
	case *list:
		return len(v.items) * itemCost
	case *dict:
		return len(v.keys) * itemCost
	}
	text, _ := asText(v)
	return len(text)
}
