package web

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric/detect"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/web/index"
)

const pageSize = 50

// listing is one page of a list that can be searched, filtered and sorted.
// Its state is in the query parameters q, show, tag, sort and page.
type listing struct {
	// url is the list's page. In an HTML file it has no path, and links put the state in the URL's fragment.
	url pageURL
	// itemPath is appended to the list's path to get an item's page.
	itemPath string
	// states are the possible filters, and metrics are the columns.
	states, metrics []string

	Heading, TagName, OutputName, DefaultOrder string
	// Notice says which items the list lacks. Preview, if set, is the address of the whole list, of which this one has only the start.
	Notice, Preview string
	// OutputNames head the columns of a list whose rows have Outputs.
	OutputNames        []string
	Filters, Tags      []link
	Columns            []column
	Rows               []rowView
	First, Last, Total int
	Previous, Next     string
}

// column is the heading of a metric's column. Its link sorts by the metric.
type column struct {
	Name, Href string
	// Sorted is the current direction, as a value of aria-sort.
	Sorted string
}

type rowView struct {
	listRow
	Href   string
	Badges []badge
	Cells  []cell
}

// cell is a case's value for one metric. Before is set only if the earlier run had a different value.
type cell struct{ Name, Before, Now string }

func caseListing(at pageURL, run *eval.Run) *listing {
	return &listing{
		url: at, itemPath: "case", states: slices.Concat(caseStates, failureStates(run)), metrics: columnNames(run),
		Heading: "Cases", TagName: "tag", OutputName: "Output", DefaultOrder: "Worst first",
	}
}

// query reads the list's state. With no sort, the worst come first.
func (l *listing) query() index.Query {
	get := l.url.query.Get
	q := index.Query{Search: get("q"), Offset: pageSize * max(0, l.url.intParam("page")-1), Limit: pageSize}
	q.Order.Key, q.Order.Descending = strings.CutPrefix(cmp.Or(get("sort"), worstKey), "-")
	if get("show") != "" {
		q.Groups = append(q.Groups, get("show"))
	}
	if get("tag") != "" {
		q.Groups = append(q.Groups, tagGroup(get("tag")))
	}
	return q
}

// href returns the URL of the list's first page, with the given parameters changed.
func (l *listing) href(pairs ...string) string {
	to := l.url.with("page", "", "id", "", "at", "", waitParameter, "").with(pairs...)
	if to.path == "" {
		return "#" + to.with("view", "list").query.Encode()
	}
	return to.String() + "#list"
}

// itemHref returns the URL of an item's page. A rank that is not negative lets that page link to the previous and next items.
func (l *listing) itemHref(ref string, rank int) string {
	to := l.url.with("id", ref, "page", "", "at", "", waitParameter, "")
	switch {
	case to.path == "":
		return "#" + to.query.Encode()
	case rank >= 0:
		to = to.with("at", strconv.Itoa(rank+1))
	}
	return to.child(l.itemPath).String()
}

// showing returns the list of all cases in a state.
func (l *listing) showing(state string) *listing {
	filtered := *l
	filtered.url = l.url.with("q", "", "tag", "", "sort", "", "show", state)
	return &filtered
}

// showHref returns the URL of the list of all cases in a state.
func (l *listing) showHref(state string) string { return l.href("q", "", "tag", "", "show", state) }

// anchorHref returns the URL of an element of an item's page.
func (l *listing) anchorHref(ref, anchor string) string {
	if l.url.path == "" {
		return l.itemHref(ref, -1) + "&to=" + anchor
	}
	return l.itemHref(ref, -1) + "#" + anchor
}

// Search is the text in the search box.
func (l *listing) Search() string { return l.url.query.Get("q") }

// Action is the URL that the search form submits to.
func (l *listing) Action() string { return l.url.path + "#list" }

// HiddenFields returns the query parameters that a new search keeps.
func (l *listing) HiddenFields() map[string][]string {
	return l.url.with("q", "", "tag", "", "page", "", waitParameter, "").query
}

// Orders links to the sort orders that have no column.
func (l *listing) Orders() []link {
	sort := l.url.query.Get("sort")
	return []link{
		{Text: l.DefaultOrder, Href: l.href("sort", ""), Current: sort == ""},
		{Text: "Dataset order", Href: l.href("sort", "dataset"), Value: "dataset", Current: sort == "dataset"},
	}
}

// load fills the listing from an index.
func (l *listing) load(ctx context.Context, x *index.Index) error {
	q := l.query()
	positions, total, err := x.Find(ctx, q)
	if err != nil {
		return err
	}
	rows, err := index.Rows[listRow](ctx, x, positions...)
	if err != nil {
		return err
	}
	unfiltered := listing{url: l.url.with("show", "")}
	matches, err := x.Count(ctx, unfiltered.query(), l.states)
	l.fill(rows, total, x.Groups, matches)
	return err
}

// fill sets the rows, filters, columns and links. total items match the query. groups counts the items in each group, and
// matches those of each state that match the search and the tag, with all of them under "".
func (l *listing) fill(rows []listRow, total int, groups, matches map[string]int) {
	q, show := l.query(), l.url.query.Get("show")
	l.Filters = []link{{Text: "all", Count: eval.Thousands(matches[""]), Href: l.href("show", ""), Current: show == ""}}
	for _, state := range l.states {
		if groups[state] > 0 {
			count, href := eval.Thousands(matches[state]), l.href("show", state)
			l.Filters = append(l.Filters, link{Text: state, Value: state, Count: count, Href: href, Current: show == state})
		}
	}
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		if tag, ok := strings.CutPrefix(group, tagGroup("")); ok {
			l.Tags = append(l.Tags, link{Value: tag, Count: eval.Thousands(groups[group]), Current: tag == l.url.query.Get("tag")})
		}
	}
	l.addColumns()
	for i, r := range rows {
		l.Rows = append(l.Rows, l.viewRow(r, q.Offset+i))
	}
	l.First, l.Last, l.Total = q.Offset+1, q.Offset+len(rows), total
	if q.Offset > 0 {
		l.Previous = l.href("page", strconv.Itoa(min(q.Offset, total+pageSize-1)/pageSize))
	}
	if q.Offset+pageSize < total {
		l.Next = l.href("page", strconv.Itoa(q.Offset/pageSize+2))
	}
}

func (l *listing) addColumns() {
	q := l.query()
	for _, name := range l.metrics {
		c := column{Name: name, Href: l.href("sort", name)}
		if q.Order.Key == name && q.Order.Descending {
			c.Sorted = "descending"
		} else if q.Order.Key == name {
			c.Sorted, c.Href = "ascending", l.href("sort", "-"+name)
		}
		l.Columns = append(l.Columns, c)
	}
}

func (l *listing) viewRow(r listRow, rank int) rowView {
	listed := rowView{listRow: r, Href: l.itemHref(cmp.Or(r.Ref, r.ID), rank), Badges: badges(r.States)}
	for _, name := range l.metrics {
		c := cell{Name: name, Now: cellText(name, r.Scores)}
		if before := cellText(name, r.Before); len(r.Before) > 0 && before != c.Now {
			c.Before = before
		}
		listed.Cells = append(listed.Cells, c)
	}
	return listed
}

func cellText(name string, values map[string]float64) string {
	if v, ok := values[name]; ok && name != latencyKey {
		return report.Score(v)
	}
	return report.Value(eval.P50Latency, valueOrNil(values, name))
}

func badges(states []string) (shown []badge) {
	for _, state := range states {
		if slices.Contains(detect.Kinds(), state) {
			shown = append(shown, badge{state, toneUnsure})
		} else if state != stateOutputChanged {
			shown = append(shown, badge{state, cmp.Or(stateTones[state], tonePlain)})
		}
	}
	return shown
}

// neighbours are the links from an item's page to its list and to the previous and next items.
type neighbours struct {
	List, Previous, Next string
	Rank, Total          int
}

// neighbours finds the items before and after the one at a position, with the list's search, filters and order.
func (l *listing) neighbours(ctx context.Context, x *index.Index, position int) (neighbours, error) {
	n, q := neighbours{List: l.href(), Rank: l.url.intParam("at")}, l.query()
	if n.Rank == 0 && q.Groups != nil { // A card links to its case with the filter that has it, but cannot know its rank.
		q.Limit = x.Size
		all, _, err := x.Find(ctx, q)
		if n.Rank = slices.Index(all, position) + 1; err != nil {
			return n, err
		}
	}
	if n.Rank == 0 {
		return n, nil
	}
	if n.Rank > pageSize {
		n.List = l.href("page", strconv.Itoa((n.Rank-1)/pageSize+1))
	}
	q.Offset, q.Limit = max(0, n.Rank-2), 3
	positions, total, err := x.Find(ctx, q)
	if err != nil {
		return n, err
	}
	rows, err := index.Rows[listRow](ctx, x, positions...)
	for i, r := range rows {
		switch rank := q.Offset + i; rank {
		case n.Rank - 2:
			n.Previous = l.itemHref(cmp.Or(r.Ref, r.ID), rank)
		case n.Rank:
			n.Next = l.itemHref(cmp.Or(r.Ref, r.ID), rank)
		}
	}
	n.Total = total
	return n, err
}
