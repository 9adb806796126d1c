package filters

import (
	"crypto/sha512"
	"errors"
	"math/big"
	"math/bits"
	"slices"

	"agentd/compiler/internal/jinja/py"
)

func addRandom(t py.Table) {
	t.Add("random start?? step?? seed?", random)
	t.Add("shuffle seed?", py.OnItems(func(items []any, a *py.Args) (any, error) {
		// Ansible's shuffle takes 0 and "" for no seed.
		if !a.Bool("seed", false) {
			return nil, errNoSeed
		}
		source, err := newTwister(a)
		if err != nil {
			return nil, err
		}
		items = slices.Clone(items)
		for i := len(items) - 1; i > 0; i-- {
			j := source.below(uint64(i + 1))
			items[i], items[j] = items[j], items[i]
		}
		return py.NewList(items), nil
	}))
}

var errNoSeed = errors.New("without a seed the file would change on every run; give one, such as seed=node.fqdn")

func random(subject any, a *py.Args) (any, error) {
	source, err := newTwister(a)
	if err != nil {
		return nil, err
	}
	start, step := int64(a.Int("start", 0)), int64(a.Int("step", 0))
	if end, ok := py.Int(subject); ok {
		if step < 0 || end <= start {
			return nil, errors.New("start must be below the end, and step above 0")
		}
		step = max(step, 1)
		return start + step*int64(source.below((uint64(end-start)-1)/uint64(step)+1)), nil
	}
	items, err := py.Items(subject)
	switch {
	case err != nil:
		return nil, err
	case len(items) == 0 || py.IsMap(subject) || start != 0 || step != 0:
		return nil, errors.New("expected an int, or else a list or string that is not empty, without start and step")
	}
	return items[source.below(uint64(len(items)))], nil
}

const twisterWords = 624

// twister is MT19937, seeded and drawn from as Python's random.Random does, so that a seed picks what it does in Ansible.
type twister struct {
	state [twisterWords]uint32
	at    int
}

func newTwister(a *py.Args) (*twister, error) {
	seed := new(big.Int)
	given := a.Value("seed")
	if text, ok := py.Text(given); ok {
		sum := sha512.Sum512([]byte(text))
		seed.SetBytes(append([]byte(text), sum[:]...))
	} else if number, ok := py.Int(given); ok {
		seed.SetInt64(number)
	} else if given == nil {
		return nil, errNoSeed
	} else {
		return nil, py.Mismatch("a string or an int as seed", given)
	}
	key := make([]uint32, max(1, (seed.BitLen()+31)/32))
	for i, b := range slices.Backward(seed.Bytes()) {
		place := (seed.BitLen()+7)/8 - 1 - i
		key[place/4] |= uint32(b) << (8 * (place % 4))
	}
	t := &twister{}
	t.seed(key)
	return t, a.Meter.Spend(twisterWords/16 + len(key)/16)
}

func (t *twister) seed(key []uint32) {
	s := &t.state
	spread := func(i int) uint32 { return s[i-1] ^ s[i-1]>>30 }
	s[0] = 19650218
	for i := 1; i < twisterWords; i++ {
		s[i] = 1812433253*spread(i) + uint32(i)
	}
	i := 1
	set := func(word uint32) {
		s[i] = word
		if i++; i == twisterWords {
			s[0], i = word, 1
		}
	}
	for k := range max(twisterWords, len(key)) {
		j := k % len(key)
		set((s[i] ^ spread(i)*1664525) + key[j] + uint32(j))
	}
	for range twisterWords - 1 {
		set((s[i] ^ spread(i)*1566083941) - uint32(i))
	}
	s[0] = 1 << 31
}

func (t *twister) next() uint64 {
	s, i := &t.state, t.at
	t.at = (i + 1) % twisterWords
	y := s[i]&(1<<31) | s[t.at]&(1<<31-1)
	s[i] = s[(i+397)%twisterWords] ^ y>>1 ^ (y&1)*0x9908b0df
	y = s[i] ^ s[i]>>11
	y ^= y << 7 & 0x9d2c5680
	y ^= y << 15 & 0xefc60000
	return uint64(y ^ y>>18)
}

// below draws a number from 0 to limit-1.
func (t *twister) below(limit uint64) uint64 {
	for width := bits.Len64(limit); ; {
		drawn := t.next() >> max(32-width, 0)
		if width > 32 {
			drawn |= t.next() >> (64 - width) << 32
		}
		if drawn < limit {
			return drawn
		}
	}
}
