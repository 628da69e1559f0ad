package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/assay/assay/internal/testkit"
)

const absent = "(absent)"

func get(t *testing.T, from interface {
	Get(context.Context, string) ([]byte, bool, error)
}, key string,
) string {
	t.Helper()
	value, found, err := from.Get(t.Context(), key)
	if testkit.Check(err); !found {
		return absent
	}
	return string(value)
}

func contents(t *testing.T, journal interface {
	Each(context.Context, string, func(string, []byte) error) error
}, prefix string,
) map[string]string {
	t.Helper()
	found := map[string]string{}
	testkit.Check(journal.Each(t.Context(), prefix, func(key string, value []byte) error {
		if _, twice := found[key]; twice {
			t.Errorf("Each gave %q twice", key)
		}
		found[key] = string(value)
		return nil
	}))
	return found
}

func testJournal(t *testing.T, s, other *Store) {
	ctx := t.Context()
	j := testkit.Must(s.Journal(ctx, "j", 3))
	want := map[string]string{}
	var workers sync.WaitGroup
	for w := range 4 {
		for i := range 150 {
			want[fmt.Sprintf("reply/%d/%d", w, i)] = "second"
		}
		workers.Go(func() {
			for i := range 150 {
				key := fmt.Sprintf("reply/%d/%d", w, i)
				for _, value := range []string{"first", "second"} {
					testkit.Check(j.Put(ctx, key, []byte(value)))
					testkit.Equal(t, key, get(t, j, key), value)
				}
			}
		})
	}
	workers.Wait()
	testkit.Check(errors.Join(j.Put(ctx, "batch/\x00\xff", nil), j.Close(ctx)))

	resumed := testkit.Must(other.Journal(ctx, "j", 3))
	testkit.Equal(t, "replies", contents(t, resumed, "reply/"), want)
	testkit.Equal(t, "one reply", get(t, resumed, "reply/2/17"), "second")
	testkit.Equal(t, "an empty value", get(t, resumed, "batch/\x00\xff"), "")
	testkit.Equal(t, "an unknown key", get(t, resumed, "reply/"), absent)
	testkit.Equal(t, "replies, shared", contents(t, other.SharedJournal("j"), "reply/"), want)
	testkit.Equal(t, "a reply whose block was unpacked", get(t, resumed, "reply/0/140"), "second")
	testkit.Equal(t, "another run", get(t, testkit.Must(s.Journal(ctx, "k", 3)), "reply/2/17"), absent)
}

func testJournalBounds(t *testing.T, s, other *Store) {
	ctx := t.Context()
	committed := func() int { return len(contents(t, testkit.Must(other.Journal(ctx, "bounds", 1)), "")) }
	j := testkit.Must(s.Journal(ctx, "bounds", 4))
	interrupted, cancel := context.WithCancel(ctx)
	cancel()
	for i := 1; i <= 13; i++ {
		testkit.Check(j.Put(interrupted, fmt.Sprint(i), []byte("v")))
		if n := committed(); i-n > 4 {
			t.Fatalf("%d of %d entries are committed", n, i)
		}
	}
	eventually(t, "the last entry is committed with no Flush", func() bool { return committed() == 13 })
	testkit.Check(s.DeleteJournal(ctx, "bounds"))
	testkit.Equal(t, "entries after DropJournal", committed(), 0)
}

func testSharedJournal(t *testing.T, s, other *Store) {
	ctx := t.Context()
	a, b := s.SharedJournal("shared"), other.SharedJournal("shared")
	testkit.Equal(t, "before", get(t, b, "x"), absent)
	testkit.Check(errors.Join(a.Put(ctx, "x", []byte("1")), b.Put(ctx, "x", []byte("2")), a.Put(ctx, "y", []byte("3"))))
	testkit.Equal(t, "after", get(t, a, "x"), "2")
	added := []bool{
		testkit.Must(a.Add(ctx, "x", []byte("other"))), testkit.Must(a.Add(ctx, "x", []byte("2"))),
		testkit.Must(b.Add(ctx, "z", []byte("5"))),
	}
	testkit.Equal(t, "adding another value, the same one, and a new key", added, []bool{false, true, true})
	local := testkit.Must(s.Journal(ctx, "shared", 10))
	testkit.Check(local.Put(ctx, "y", []byte("4")))
	testkit.Equal(t, "resumed by one process", get(t, local, "x"), "2")
	testkit.Equal(t, "everything", contents(t, local, ""), map[string]string{"x": "2", "y": "4", "z": "5"})
	testkit.Check(s.DeleteJournal(ctx, "shared"))
	testkit.Equal(t, "dropped", get(t, a, "x"), absent)
}
