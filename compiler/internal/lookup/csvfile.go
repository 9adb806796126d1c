package lookup

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"

	"agentd/converger/diag"
)

type csvOptions struct {
	File      string `prop:"file" default:"ansible.csv"`
	Column    number `prop:"col" default:"1"`
	KeyColumn number `prop:"keycol"`
	Delimiter string `prop:"delimiter" default:"TAB"`
	Encoding  string `prop:"encoding"`
}

func csvfile(c *Call) ([]any, error) { return eachInlineTerm(c, csvCell) }

func csvCell(c *Call, key string, o csvOptions) ([]any, error) {
	delimiter := []rune(o.Delimiter)
	if o.Delimiter == "TAB" || o.Delimiter == `\t` {
		delimiter = []rune{'\t'}
	}
	if len(delimiter) != 1 {
		return nil, misuse("the option delimiter must be one character or TAB, not %q", o.Delimiter)
	}
	if o.Column < 0 || o.KeyColumn < 0 {
		return nil, misuse("the options col and keycol count from 0, and cannot be negative")
	}
	file, text, err := c.readText(o.File, o.Encoding)
	if err != nil {
		return nil, err
	}
	t := table{file: file, text: text, keyColumn: int(o.KeyColumn)}
	found, err := t.search(key, delimiter[0])
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", file, err)
	case found.row == nil:
		if err := t.explainMiss(key, delimiter[0], found); err != nil {
			return nil, err
		}
		return c.orDefault(nil)
	case int(o.Column) >= len(found.row):
		return nil, diag.Errorf(diag.Pos{File: file, Line: found.line}, "the row has no column %d; col counts from 0 to %d here", o.Column, len(found.row)-1)
	}
	return []any{found.row[o.Column]}, nil
}

// table is a file of rows, whose delimiter the caller may have got wrong.
type table struct {
	file, text string
	keyColumn  int
}

// tableSearch is the result of reading a table up to the row with some key, or else to its end.
type tableSearch struct {
	row  []string
	line int
	// rows counts those that were read, and split those that have the delimiter.
	rows, split int
	// lookalike is set if some row's key only looks like the one sought.
	lookalike error
}

func (t table) search(key string, delimiter rune) (s tableSearch, err error) {
	rows := csv.NewReader(strings.NewReader(t.text))
	rows.Comma, rows.FieldsPerRecord, rows.LazyQuotes, rows.ReuseRecord = delimiter, -1, true, true
	for {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return s, nil
		} else if err != nil {
			return s, err
		}
		if s.rows++; len(row) > 1 {
			s.split++
		}
		if t.keyColumn >= len(row) {
			continue
		}
		line, _ := rows.FieldPos(0)
		if written := row[t.keyColumn]; written == key {
			s.row, s.line = row, line
			return s, nil
		} else if s.lookalike == nil && looksLike(written, key) {
			s.lookalike = diag.At(diag.Pos{File: t.file, Line: line}, lookalikeError("key", written, key))
		}
	}
}

// explainMiss returns an error if the key is probably missing only because the file was misread.
func (t table) explainMiss(key string, delimiter rune, missed tableSearch) error {
	const usualDelimiters = ",;\t|"
	at := diag.Pos{File: t.file}
	if missed.split == 0 && strings.ContainsAny(t.text, ",;\t") {
		return diag.Errorf(at, "no row has the delimiter %q; give the file's own as the option delimiter", string(delimiter))
	}
	for _, other := range strings.ReplaceAll(usualDelimiters, string(delimiter), "") {
		// A cell may hold the given delimiter by chance, as a decimal comma does.
		tried, err := t.search(key, other)
		splitsMore := tried.row == nil && tried.split == tried.rows && missed.split < missed.rows
		findsKey := tried.row != nil && (tried.split == tried.rows || missed.split < missed.rows)
		if err == nil && (splitsMore || findsKey) {
			return diag.Errorf(at, "its cells seem to be separated by %q, not by the delimiter %q; give the file's own as the option delimiter",
				string(other), string(delimiter))
		}
	}
	return missed.lookalike
}
