package cookbooktest

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"agentd/converger/command"
)

func TestAStarMatchesAsInARegularExpression(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func() string {
		letters := make([]byte, random.IntN(4))
		for i := range letters {
			letters[i] = "aa/[\n"[random.IntN(5)]
		}
		return string(letters)
	}
	for range 5000 {
		pattern, line := text()+strings.Repeat("*"+text(), 1+random.IntN(2)), text()+text()+text()
		want := regexp.MustCompile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(line)
		if matches(pattern, line) != want {
			t.Fatalf("%q against %q must give %v", pattern, line, want)
		}
	}
}

func TestAPatternLeavesTheToolsOfResourcesAlone(t *testing.T) {
	a := newAnswers(map[string]command.Result{"*": {Status: 1}})
	if result, err := a.answer(command.Command{Args: []string{"useradd", "al"}}); result != nil || err != nil {
		t.Errorf("useradd was answered with %v, %v", result, err)
	}
	if result, _ := a.answer(command.Command{Line: "useradd al", Purpose: command.Action}); result == nil || result.Status != 1 {
		t.Errorf("an execute was answered with %v", result)
	}
}
