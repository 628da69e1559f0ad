package dataset

// CSV encodes records so that Excel opens them as UTF-8 and takes no text for a formula.
func CSV(records [][]string) []byte {
	safe := make([][]string, len(records))
	for i, record := range records {
		safe[i] = guarded(record)
	}
	return []byte("\ufeff" + formatRecords(',', safe))
}
