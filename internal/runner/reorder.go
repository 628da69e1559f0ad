package runner

import (
	"bytes"
	"cmp"
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/spool"
)

// stuckAfter is how long throttle waits for the oldest task. After that it lets later tasks run ahead, and they may spill to disk.
const stuckAfter = 100 * time.Millisecond

// reorderBuffer puts finished tasks back in dataset order. A task that finishes early waits in memory, or on
// disk once the window is full, so that one stuck call does not hold up the others.
type reorderBuffer struct {
	emit     func(*task) error
	next     atomic.Int64 // the sequence of the oldest task that is not emitted
	advanced chan struct{}
	lastCase *eval.Case

	inMemory map[int]*task
	bytes    int64
	onDisk   map[int]spool.Range
	spool    spool.File
}

func newReorderBuffer(emit func(*task) error) *reorderBuffer {
	return &reorderBuffer{emit: emit, advanced: make(chan struct{}, 1), inMemory: map[int]*task{}, onDisk: map[int]spool.Range{}}
}

// throttle passes tasks on, but stays at most windowSamples ahead of the oldest unfinished task, unless that one
// is stuck. This avoids spilling to disk when the oldest task is only waiting for a CPU.
func (r *reorderBuffer) throttle(tasks iter.Seq2[*task, error]) iter.Seq2[*task, error] {
	return func(yield func(*task, error) bool) {
		passed, stuck := int64(0), int64(-1)
		for t, err := range tasks {
			for next := r.next.Load(); passed-next >= windowSamples && next != stuck; next = r.next.Load() {
				select {
				case <-r.advanced:
				case <-time.After(stuckAfter):
					stuck = next
				}
			}
			if passed++; !yield(t, err) {
				return
			}
		}
	}
}

func (r *reorderBuffer) add(t *task) error {
	next := int(r.next.Load())
	if t.sequence != next && (len(r.inMemory) >= windowSamples || r.bytes >= windowBytes) {
		return r.spill(t)
	}
	r.inMemory[t.sequence] = t
	r.bytes += taskBytes(t)
	for ; r.has(next); next++ {
		if err := r.release(next); err != nil {
			return err
		}
		r.next.Add(1)
		select {
		case r.advanced <- struct{}{}:
		default:
		}
	}
	return nil
}

func taskBytes(t *task) int64 { return t.caseBytes + int64(len(t.result.Text)) }

func (r *reorderBuffer) has(sequence int) bool {
	_, spilled := r.onDisk[sequence]
	return spilled || r.inMemory[sequence] != nil
}

// spill writes a task's case and result to disk, a line each.
func (r *reorderBuffer) spill(t *task) error {
	c, errCase := json.Marshal(t.c)
	result, errResult := json.Marshal(&t.result)
	if err := cmp.Or(errCase, errResult); err != nil {
		return err
	}
	at, err := r.spool.Add(slices.Concat(c, []byte("\n"), result))
	if err == nil {
		r.onDisk[t.sequence] = at
	}
	return err
}

func (r *reorderBuffer) take(sequence int) (*task, error) {
	if t := r.inMemory[sequence]; t != nil {
		delete(r.inMemory, sequence)
		r.bytes -= taskBytes(t)
		return t, nil
	}
	record, err := r.spool.Read(r.onDisk[sequence])
	if delete(r.onDisk, sequence); err != nil {
		return nil, err
	}
	c, result, _ := bytes.Cut(record, []byte("\n"))
	t := &task{c: new(eval.Case)}
	t.result, err = runfile.Decode(result)
	return t, cmp.Or(err, t.c.UnmarshalJSON(c))
}

func (r *reorderBuffer) release(sequence int) error {
	t, err := r.take(sequence)
	if err != nil {
		return err
	}
	if r.lastCase != nil && r.lastCase.ID == t.c.ID {
		t.c = r.lastCase // The tally needs a case's samples to share one *Case, even those read back from disk.
	}
	r.lastCase = t.c
	return r.emit(t)
}

// close emits, in order, the tasks that were waiting for one that never finished.
func (r *reorderBuffer) close() (err error) {
	waiting := slices.AppendSeq(slices.Collect(maps.Keys(r.inMemory)), maps.Keys(r.onDisk))
	slices.Sort(waiting)
	for i := 0; i < len(waiting) && err == nil; i++ {
		err = r.release(waiting[i])
	}
	return cmp.Or(err, r.spool.Close())
}
