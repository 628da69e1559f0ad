package logs

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/assay/assay/internal/eval"
)

// PoolSize returns how many different inputs Spread should choose n among.
func PoolSize(n int) int { return max(2000, 4*n) }

// TopicText returns what decides an entry's topic: the user's messages, the last one first, since the model reads only the start.
func (e *Entry) TopicText() string {
	const limit = 600
	messages, text := eval.Conversation(e.Input), ""
	if messages == nil {
		text = eval.Text(e.Input)
	}
	for _, m := range slices.Backward(messages) {
		if m.Role == "user" {
			text += m.Content + "\n"
		}
	}
	return eval.Clip(text, limit)
}

// Topic is a group of inputs that are close in meaning.
type Topic struct {
	// Tag holds the words that set the topic apart.
	Tag string
	// Cases counts the picked entries in the topic, and Share is the part of the pool's requests that are in it.
	Cases int
	Share float64
}

// Spread picks n entries of the pool that lie far apart, and tags each with its topic. vectors has each entry's embedding, of unit
// length. The topics come with the largest share first.
//
// It is farthest-first traversal (Gonzalez, 1985), so a topic is picked from as soon as nothing like it has been, however rare it is.
func Spread(pool []*Entry, vectors [][]float32, n int) (picked []*Entry, topics []Topic) {
	picks := farthestFirst(vectors, min(n, len(pool)))
	const casesPerTopic, maxTopics = 3, 40
	centres := make([][]float32, min(max(1, len(picks)/casesPerTopic), maxTopics))
	for i := range centres {
		centres[i] = vectors[picks[i]]
	}
	topicOf := kMeans(vectors, centres)
	topics = make([]Topic, len(centres))
	texts, requests := make([]string, len(pool)), 0
	for i, e := range pool {
		texts[i], requests = e.TopicText(), requests+max(1, e.Times)
		topics[topicOf[i]].Share += float64(max(1, e.Times))
	}
	for i, name := range nameTopics(texts, topicOf, len(topics)) {
		topics[i].Tag, topics[i].Share = "topic:"+name, topics[i].Share/float64(requests)
	}
	slices.SortStableFunc(picks, func(a, b int) int { return cmp.Compare(topicOf[a], topicOf[b]) })
	for _, i := range picks {
		e, topic := pool[i], &topics[topicOf[i]]
		e.Tags = append(e.Tags, topic.Tag)
		e.Why = fmt.Sprintf("Picked to cover the topics; its topic has %.1f%% of the traffic", 100*topic.Share)
		picked = append(picked, e)
		topic.Cases++
	}
	slices.SortStableFunc(topics, func(a, b Topic) int { return cmp.Compare(b.Share, a.Share) })
	return picked, slices.DeleteFunc(topics, func(t Topic) bool { return t.Share == 0 })
}

// farthestFirst picks the first vector, and then again and again the one that is least like any that has been picked.
func farthestFirst(vectors [][]float32, n int) (picks []int) {
	const taken = 2 // above any cosine
	nearest := slices.Repeat([]float32{-1}, len(vectors))
	for len(picks) < n {
		next := slices.Index(nearest, slices.Min(nearest))
		picks, nearest[next] = append(picks, next), taken
		for i, vector := range vectors {
			nearest[i] = max(nearest[i], dot(vector, vectors[next]))
		}
	}
	return picks
}

// kMeans moves the centres to the means of the vectors nearest to them, and returns each vector's centre.
func kMeans(vectors, centres [][]float32) []int {
	const maxRounds = 20
	nearest := make([]int, len(vectors))
	for round, moved := 0, true; moved && round < maxRounds; round++ {
		moved = round == 0
		sums := make([][]float32, len(centres))
		for c := range sums {
			sums[c] = make([]float32, len(vectors[0]))
		}
		for i, vector := range vectors {
			best, closest := 0, float32(-2)
			for c, centre := range centres {
				if cosine := dot(vector, centre); cosine > closest {
					best, closest = c, cosine
				}
			}
			nearest[i], moved = best, moved || nearest[i] != best
			for j, x := range vector {
				sums[best][j] += x
			}
		}
		for _, sum := range sums {
			normalize(sum)
		}
		centres = sums
	}
	return nearest
}

func dot(a, b []float32) (sum float32) {
	for i, x := range a {
		sum += x * b[i]
	}
	return sum
}

func normalize(vector []float32) {
	if length := float32(math.Sqrt(float64(dot(vector, vector)))); length > 0 {
		for i := range vector {
			vector[i] /= length
		}
	}
}
