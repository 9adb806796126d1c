package main

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

var notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)

// linksAndAnchors reads a page, and names its headings as GitHub does.
func linksAndAnchors(source []byte) (links, anchors []string) {
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	uses := map[string]int{}
	_ = ast.Walk(document, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch n := n.(type) {
		case *ast.Link:
			links = append(links, string(n.Destination))
		case *ast.Image:
			links = append(links, string(n.Destination))
		case *ast.Heading:
			anchor := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(string(n.Lines().Value(source))), ""), " ", "-")
			if uses[anchor]++; uses[anchor] > 1 {
				anchor += "-" + strconv.Itoa(uses[anchor]-1)
			}
			anchors = append(anchors, anchor)
		}
		return ast.WalkContinue, nil
	})
	return links, anchors
}

var mentionedPage = regexp.MustCompile(`\bdocs/[a-z/-]+\.md(?:#[a-z-]+)?`)

// projectLinks gives each page's anchors, and each file's links from the project's root. Code links to a page by naming it.
func projectLinks(t *testing.T, project fs.FS) (links, anchors map[string][]string) {
	links, anchors = map[string][]string{}, map[string][]string{}
	err := fs.WalkDir(project, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || slices.Contains([]string{".git", "dist", "testdata"}, entry.Name()) && entry.IsDir() {
			return fs.SkipDir
		} else if !entry.Type().IsRegular() {
			return nil
		}
		source, err := fs.ReadFile(project, name)
		if path.Ext(name) != ".md" {
			links[name] = mentionedPage.FindAllString(string(source), -1)
			return err
		}
		var own []string
		own, anchors[name] = linksAndAnchors(source)
		for _, link := range own {
			if strings.HasPrefix(link, "#") {
				links[name] = append(links[name], name+link)
			} else if !strings.Contains(link, "://") {
				links[name] = append(links[name], path.Join(path.Dir(name), link))
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return links, anchors
}

func TestLinksLeadSomewhere(t *testing.T) {
	project := os.DirFS("../..")
	links, anchors := projectLinks(t, project)
	linked := map[string]bool{}
	for name, targets := range links {
		for _, link := range targets {
			file, anchor, hasAnchor := strings.Cut(link, "#")
			if _, err := fs.Stat(project, file); err != nil || hasAnchor && !slices.Contains(anchors[file], anchor) {
				t.Errorf("%s links to %s, which is not there", name, link)
			}
			linked[file] = linked[file] || file != name && path.Ext(name) == ".md"
		}
	}
	for name := range anchors {
		if strings.HasPrefix(name, "docs/") && !linked[name] {
			t.Errorf("no page links to %s", name)
		}
	}
}

var (
	quotedMessage = regexp.MustCompile("(?m)^### `(.+)`$")
	placeholder   = regexp.MustCompile(`\b(?:FOLDER|N|NAME|PATH|RESOURCE|TYPE|USER|WHO|WHOM)\b|…`)
)

// A reader searches the page for their message, so it must be worded there as it is in the code.
func TestTroubleshootingQuotesRealMessages(t *testing.T) {
	project := os.DirFS("../..")
	var code strings.Builder
	err := fs.WalkDir(project, ".", func(name string, _ fs.DirEntry, err error) error {
		if path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(project, name)
		code.Write(source)
		return err
	})
	page, pageErr := fs.ReadFile(project, "docs/troubleshooting.md")
	messages := quotedMessage.FindAllStringSubmatch(string(page), -1)
	if err != nil || pageErr != nil || len(messages) == 0 {
		t.Fatal(err, pageErr, len(messages))
	}
	for _, message := range messages {
		for _, words := range placeholder.Split(message[1], -1) {
			if !strings.Contains(code.String(), strings.TrimSpace(words)) {
				t.Errorf("no message has the words %q", words)
			}
		}
	}
}
