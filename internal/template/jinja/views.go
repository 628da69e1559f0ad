package jinja

// In Python a view or a generator shows later changes to the list or map that it was made from. Here it is a copy,
// so it is refused once a method has changed the original.

// origin points to the change counter of the original list or map, and holds its value when the copy was made.
type origin struct {
	changes *int
	seen    int
}

// trackChanges records that a builtin changed its input, or made a view or a generator of it.
func trackChanges(builtin string, in, result any) {
	var changes *int
	var earlier *origin
	switch v := in.(type) {
	case *list:
		changes, earlier = &v.changes, v.origin
	case *dict:
		changes = &v.changes
	default:
		return
	}
	if l, ok := result.(*list); ok && l.kind >= viewKind && l.origin == nil && result != in {
		if l.origin = earlier; earlier == nil {
			l.origin = &origin{changes, *changes}
		}
		return
	}
	switch builtin {
	case "append", "extend", "insert", "remove", "pop", "popitem", "clear", "update", "setdefault":
		*changes++
	case "sort", "reverse":
		if result == nil { // the method, not the filter
			*changes++
		}
	}
}

func refuseStale(v any) {
	if l, ok := v.(*list); ok && l.origin != nil && *l.origin.changes != l.origin.seen {
		panic(&Error{Cause: kindOf(l) + " is used after the value that it was made from has changed", Fix: "add | list to it"})
	}
}
