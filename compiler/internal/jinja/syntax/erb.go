package syntax

import (
	"path"
	"regexp"
	"strings"
	"sync"

	"agentd/compiler/internal/hint"
)

// To Jinja2 an ERB tag is plain text, so a template that was never rewritten would replace a working
// file with its own source. But JSP, EJS, rsyslog and Rails' own configuration use <% too. So a
// template with another name than .erb is refused only for tags that hold what those do not.
var erb = sync.OnceValue(func() (patterns struct{ opening, chef, ruby, server, target *regexp.Regexp }) {
	// Any tag, but not rsyslog's <%PRI%> or a log format's <%h>.
	patterns.opening = regexp.MustCompile(`^<%(?:[-=#%@\s]|(?:if|unless|else|end|node)\b)`)
	// An instance variable, or what Chef and Puppet give a template.
	patterns.chef = regexp.MustCompile(`(?:^<%[-=]?|[\s(\[{,!=+*])(?:@[A-Za-z_]|(?:node|new_resource|scope)(?:\[|\.[a-z_])|render[ (]["'])`)
	// Ruby's statements.
	patterns.ruby = regexp.MustCompile(`^<%-?\s*(?:end\s*-?$|(?:elsif|unless|require)\s)|\sdo\s*\|`)
	// The comments, declarations and directives of JSP and ASP.
	patterns.server = regexp.MustCompile(`^<%(?:--|!|@\s|@(?:page|include|taglib|tag)\s)`)
	// A name that says that the result is itself such a template.
	patterns.target = regexp.MustCompile(`\.(?:erb|eex|ejs|jspf?|aspx?)\.`)
	return patterns
})

// span is a part of the source.
type span struct{ start, end int }

// refuseERB looks through the plain text outside raw blocks. hasJinja says whether there is any tag or comment.
func (t *Template) refuseERB(plain []span, hasJinja bool) error {
	if !strings.Contains(t.source, "<%") || t.Settings.ansible && path.Ext(t.Name) != ".erb" {
		return nil
	}
	name, lastClosing := strings.ToLower(path.Base(t.Name)), strings.LastIndex(t.source, "%>")
	named := path.Ext(name) == ".erb"
	if !named && erb().target.MatchString(name) {
		return nil
	}
	for _, text := range plain {
		for at := text.start; ; {
			skipped := strings.Index(t.source[at:text.end], "<%")
			if at += skipped; skipped < 0 || at > lastClosing {
				break
			}
			tag, _, closed := strings.Cut(t.source[at:text.end], "%>")
			if erb().opening.MatchString(tag) && (named || closed && holdsRuby(tag, hasJinja)) {
				return t.Errorf(At(at), "this is an ERB tag, but templates are Jinja2; rewrite <%%= @port %%> as {{ port }} and <%% if … %%> as {%% if … %%}, "+
					"or, if the tag is meant as text, put it between {%% raw %%} and {%% endraw %%}; %s", hint.Import)
			}
			at += len(tag)
		}
	}
	return nil
}

// holdsRuby lets Ruby's statements pass in a template that also has Jinja2's, since that may well
// write a file for Rails.
func holdsRuby(tag string, hasJinja bool) bool {
	return !erb().server.MatchString(tag) && (erb().chef.MatchString(tag) || !hasJinja && erb().ruby.MatchString(tag))
}
