package rouge

import "math/bits"

// lcs returns the length of the longest common subsequence, by the bit-parallel
// method of Crochemore, Iliopoulos, Pinzon and Reid: 64 rows of the usual table
// at a time. It leaves the table in s.columns, where word block*len(got)+j has a
// clear bit for each row of that block at which column j steps up.
func (s *scratch) lcs(want, got []int32) (length int) {
	n := len(got)
	s.columns, s.carries = zeroed(s.columns, (len(want)+63)/64*n), zeroed(s.carries, n)
	for block := 0; block*64 < len(want); block++ {
		rows := want[block*64 : min(len(want), block*64+64)]
		for i, id := range rows {
			s.masks[id] |= 1 << i
		}
		column := ^uint64(0)
		for j, id := range got {
			matches := column & s.masks[id]
			var sum uint64
			sum, s.carries[j] = bits.Add64(column, matches, s.carries[j])
			column = sum | column&^matches
			s.columns[block*n+j] = column
		}
		length += bits.OnesCount64(^column)
		for _, id := range rows {
			s.masks[id] = 0
		}
	}
	return length
}

// unionLCS returns the expected tokens that lie on a longest common subsequence
// of their line and any line of the output, which is what ROUGE-Lsum counts.
func (s *scratch) unionLCS() []int32 {
	s.union = s.union[:0]
	for want := range s.want.lines {
		s.marked = zeroed(s.marked, len(want))
		for got := range s.got.lines {
			s.markLCS(want, got, s.lcs(want, got))
		}
		for i, id := range want {
			if s.marked[i] {
				s.union = append(s.union, id)
			}
		}
	}
	return s.union
}

// markLCS walks back through the table that lcs left. Which of several equally
// long subsequences it finds changes the union, so ties break as in rouge-score.
func (s *scratch) markLCS(want, got []int32, length int) {
	for i, j := len(want)-1, len(got)-1; length > 0; {
		switch {
		case want[i] == got[j]:
			s.marked[i] = true
			i, j, length = i-1, j-1, length-1
		case s.columns[i/64*len(got)+j]>>(i%64)&1 == 0:
			j--
		default:
			i--
		}
	}
}
