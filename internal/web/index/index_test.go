package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testkit"
)

func newCache(t *testing.T) *Cache {
	st := testkit.Must(store.Open(t.Context(), filepath.Join(t.TempDir(), "assay.db")))
	t.Cleanup(func() { st.Close() })
	return &Cache{Store: st}
}

// open indexes items under a version, which it also stores as the index's metadata.
func open(t *testing.T, cache *Cache, version string, items []Item) *Index {
	build := func(_ context.Context, b *Builder) (_ string, err error) {
		for _, item := range items {
			err = cmp.Or(err, b.Add(item))
		}
		return version, err
	}
	x, meta, err := Open(t.Context(), cache, store.IndexKey{}, version, build)
	if err != nil || meta != version {
		t.Fatalf("about %q: %v", meta, err)
	}
	return x
}

// TestFindAgreesWithAScan has enough items for terms and orders to span several parts.
func TestFindAgreesWithAScan(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	word := func() string { return fmt.Sprintf("w%d", random.IntN(20_000)) }
	items := make([]Item, positionsPerPart+500)
	for i := range items {
		group := fmt.Sprint(random.IntN(12))
		items[i] = Item{ID: fmt.Sprint(i), Row: i, Detail: -i, Text: []string{word(), word()}, Groups: []string{group, group}}
		if i%10 != 0 {
			items[i].Keys = map[string]float64{"k": float64(random.IntN(50))}
		}
	}
	x := open(t, newCache(t), "1", items)

	for range 100 {
		q := Query{Order: Order{[]string{"k", ""}[random.IntN(2)], random.IntN(2) == 0}, Limit: 50}
		if w := word(); random.IntN(3) > 0 {
			q.Search = w[:1+random.IntN(len(w))]
		}
		if random.IntN(3) == 0 {
			q.Groups = []string{"1"}
		}
		want := scan(items, q)
		q.Offset = []int{0, random.IntN(len(want) + 1), max(0, min(len(want), positionsPerPart)-20)}[random.IntN(3)]
		got, total, err := x.Find(t.Context(), q)
		if err != nil || total != len(want) || !slices.Equal(got, want[q.Offset:min(total, q.Offset+q.Limit)]) {
			t.Fatalf("%+v: %d of %d items, want %d: %v", q, len(got), total, len(want), err)
		}
		if rows, err := Rows[int](t.Context(), x, got...); err != nil || !slices.Equal(rows, got) {
			t.Fatalf("the rows of %v are %v: %v", got, rows, err)
		}
	}
	if want := len(scan(items, Query{Groups: []string{"1"}})); x.Groups["1"] != want {
		t.Errorf("the group has %d items, want %d", x.Groups["1"], want)
	}
	for _, want := range []int{0, 1, 63, 64, len(items) - 1} {
		position, err := x.Position(t.Context(), fmt.Sprint(want))
		if detail, later := Detail[int](t.Context(), x, position); position != want || detail != -want {
			t.Errorf("item %d is at %d, with the detail %d: %v", want, position, detail, errors.Join(err, later))
		}
	}
}

func scan(items []Item, q Query) (found []int) {
	for i, item := range items {
		hasWord := slices.ContainsFunc(item.Text, func(w string) bool { return strings.HasPrefix(w, q.Search) })
		if hasWord && (q.Groups == nil || item.Groups[0] == q.Groups[0]) {
			found = append(found, i)
		}
	}
	sign := map[bool]float64{false: 1, true: -1}[q.Order.Descending]
	slices.SortStableFunc(found, func(a, b int) int {
		if q.Order.Key == "" {
			return 0
		}
		return cmp.Or(len(items[b].Keys)-len(items[a].Keys), cmp.Compare(sign*items[a].Keys["k"], sign*items[b].Keys["k"]))
	})
	return found
}

func TestSearchInEveryScript(t *testing.T) {
	t.Parallel()
	var items []Item
	for _, text := range []string{
		"Refunds take 30 days (order A-17).", "환불은 30일 안에 가능합니다", "電車は朝に出発する", "Поезд уходит, cafe\u0301", strings.Repeat("x", 99),
		"Straße ΟΔΟΣ İade", "مَرْحَبًا ຂ້ອຍຮັກພາສາລາວ 👍", "C++ on the サーバー", "C and バーでサインをください",
	} {
		items = append(items, Item{ID: text, Text: []string{text}})
	}
	x := open(t, newCache(t), "1", items)
	for search, want := range map[string][]int{
		"REFUND day": {0}, "a-17": {0}, "３０": {0, 1}, "환불": {1}, "능합": {1}, "불가": nil, "朝": {2}, "出発する": {2}, "る": {2},
		"поезд": {3}, "café": {3}, "funds": nil, "refund 환불": nil, "%": nil, strings.Repeat("x", 60): {4}, " ": {0, 1, 2, 3, 4, 5, 6, 7, 8},
		"cafe": {3}, "strasse": {5}, "οδος": {5}, "iade": {5}, "مرحبا": {6}, "ພາສາ": {6}, "👍": {6}, "C++": {7}, "サーバー": {7},
	} {
		if got, _, err := x.Find(t.Context(), Query{Search: search, Limit: 9}); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q finds %v, want %v: %v", search, got, want, err)
		}
	}
}

func TestAFailedBuildIsAnErrorAndIsNotKept(t *testing.T) {
	t.Parallel()
	cache := newCache(t)
	build := func(context.Context, *Builder) (string, error) { panic("odd data") }
	_, _, err := Open(t.Context(), cache, store.IndexKey{}, "1", build)
	if err == nil || !strings.Contains(err.Error(), "odd data") {
		t.Errorf("got %v", err)
	}
	open(t, cache, "1", nil)
}

func TestAnIndexIsRebuiltOnlyForANewVersion(t *testing.T) {
	t.Parallel()
	cache := newCache(t)
	open(t, cache, "1", []Item{{ID: "a"}})
	if x := open(t, &Cache{Store: cache.Store}, "1", nil); x.Size != 1 {
		t.Errorf("another process built the index again")
	}
	if _, err := open(t, cache, "2", nil).Position(t.Context(), "a"); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("an item of the old index: %v", err)
	}
}
