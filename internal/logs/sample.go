package logs

import (
	"cmp"
	"container/heap"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/event"
)

// MaxCounted is how many different inputs a Sampler counts. It bounds the memory, and does not limit what can be sampled.
const MaxCounted = 3_000_000

// Sampler keeps a random sample of a stream of entries, with no input twice.
//
// Each entry gets a random number, and those with the lowest are kept. That is the same as drawing requests at random until there
// are enough different inputs, so an input that is logged often is more likely to be in the sample.
type Sampler struct {
	// Requests counts the entries that were added.
	Requests int

	size     int
	redactor event.Redactor
	number   func(key uint64) uint64
	kept     sampleHeap
	byKey    map[uint64]*sampled
	times    map[uint64]uint32
}

type sampled struct {
	*Entry
	number uint64
	index  int
}

// NewSampler returns a Sampler of size entries. With equalChances, an input that is logged often is no more likely than any other.
// Inputs that are the same once redactor has masked them count as one.
func NewSampler(size int, seed uint64, equalChances bool, redactor event.Redactor) *Sampler {
	random := rand.NewPCG(seed, 0)
	s := &Sampler{size: size, redactor: redactor, byKey: map[uint64]*sampled{}, times: map[uint64]uint32{}}
	s.number = func(key uint64) uint64 {
		if equalChances {
			random.Seed(seed, key)
			random.Uint64() // The first number still shows the seeds.
		}
		return random.Uint64()
	}
	return s
}

// Add offers an entry to the sample.
func (s *Sampler) Add(e *Entry) {
	s.Requests++
	e.key = xxhash.Sum64String(dataset.NormalizeText(s.redactor.Text(eval.InputText(e.Input))))
	if s.times[e.key] > 0 || len(s.times) < MaxCounted {
		s.times[e.key]++
	}
	number := s.number(e.key)
	switch known := s.byKey[e.key]; {
	case known != nil && number < known.number:
		known.Entry, known.number = e, number
		heap.Fix(&s.kept, known.index)
	case known != nil, len(s.kept) == s.size && number >= s.kept[0].number:
	default:
		s.byKey[e.key] = &sampled{Entry: e, number: number}
		if heap.Push(&s.kept, s.byKey[e.key]); len(s.kept) > s.size {
			delete(s.byKey, heap.Pop(&s.kept).(*sampled).key)
		}
	}
}

// Inputs counts the different inputs, up to MaxCounted.
func (s *Sampler) Inputs() int { return len(s.times) }

// Entries returns the sample in the order of the draw, so that its first few are a random sample too.
func (s *Sampler) Entries() []*Entry {
	drawn := slices.SortedFunc(slices.Values(s.kept), func(a, b *sampled) int { return cmp.Compare(a.number, b.number) })
	entries := make([]*Entry, len(drawn))
	for i, d := range drawn {
		entries[i], d.Times = d.Entry, int(s.times[d.key])
	}
	return entries
}

// Repeats estimates the share of the drawn requests that were dropped, since the sample had their input already.
// The larger it is, the less weight frequent inputs have in the sample.
func (s *Sampler) Repeats() float64 {
	drawn, repeats := 1.0, 0.0
	if len(s.kept) == s.size && len(s.times) > s.size {
		drawn = float64(s.kept[0].number) / math.MaxUint64
	}
	for _, d := range s.kept {
		repeats += drawn * float64(max(s.times[d.key], 1)-1)
	}
	return repeats / (repeats + float64(len(s.kept)))
}

// sampleHeap has the highest number on top, since that entry is the next to go.
type sampleHeap []*sampled

func (h sampleHeap) Len() int           { return len(h) }
func (h sampleHeap) Less(i, j int) bool { return h[i].number > h[j].number }

func (h sampleHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *sampleHeap) Push(x any) {
	x.(*sampled).index = len(*h)
	*h = append(*h, x.(*sampled))
}

func (h *sampleHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
