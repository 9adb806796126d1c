package script

import (
	"regexp"
	"regexp/syntax"
	"sync"
)

// recentPatterns is shared by all Runtimes, since a match may outlive the script that began it.
var recentPatterns = patternCache{bySource: map[string]*regexp.Regexp{}}

// patternCache spares compiling a pattern at each call, which takes far longer than most matches do.
type patternCache struct {
	sync.Mutex
	bySource map[string]*regexp.Regexp
	// size is the sum of their patternSize.
	size int
}

func (c *patternCache) compile(source string) (*regexp.Regexp, error) {
	const longestKept, mostInstructions = 1 << 10, 1 << 15
	c.Lock()
	re := c.bySource[source]
	c.Unlock()
	if re != nil {
		return re, nil
	}
	re, err := regexp.Compile(source)
	if err != nil || len(source) > longestKept {
		return re, err
	}
	size, err := patternSize(re)
	c.Lock()
	defer c.Unlock()
	if c.size += size; c.size > mostInstructions {
		clear(c.bySource)
		c.size = size
	}
	c.bySource[source] = re
	return re, err
}

// patternSize counts instructions. A short pattern such as a{1000} makes a long program, whose length Regexp does not tell.
func patternSize(re *regexp.Regexp) (int, error) {
	parsed, err := syntax.Parse(re.String(), syntax.Perl)
	if err != nil {
		return 0, err
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		return 0, err
	}
	return len(program.Inst), nil
}
