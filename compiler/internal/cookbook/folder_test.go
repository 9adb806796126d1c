package cookbook

import (
	"strings"
	"testing"
	"testing/fstest"

	"agentd/compiler/internal/repo"
)

func TestAFolderIsBoundedOnlyOnRequest(t *testing.T) {
	b := &Cookbook{Cookbook: &repo.Cookbook{FS: fstest.MapFS{"files/a": {}, "files/sub/b": {}, "files/sub/c": {}}}}
	for _, most := range []int{0, 4} {
		if names, err := listFolder(b, "files", most); err != nil || len(names.([]any)) != 4 {
			t.Errorf("with a bound of %d: got %v, %v", most, names, err)
		}
	}
	if _, err := listFolder(b, "files", 3); err == nil || !strings.Contains(err.Error(), "holds more than 3 files") {
		t.Errorf("got %v", err)
	}
}
