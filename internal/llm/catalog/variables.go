package catalog

import "slices"

// KeyVariables returns, sorted, the variables from which the built-in providers read their keys.
func KeyVariables() []string {
	var names []string
	for _, s := range services {
		names = append(names, s.KeyVariables...)
	}
	slices.Sort(names)
	return names
}
