package target

// MayRetrieve reports whether a target can answer with a context of its own. A command cannot, since it only prints text.
func MayRetrieve(t Target) bool {
	app, isApp := t.(*application)
	return isApp && len(app.Command) == 0
}
