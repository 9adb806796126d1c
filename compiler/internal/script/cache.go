package script

import "bytes"

// Cache keeps what is made of scripts' texts, so that a second Runtime need not parse and compile them again.
// It holds no value that a script can change. Its zero value is ready, and all its Runtimes are for one goroutine.
type Cache struct {
	// files has, by name, an entry for each text that a file has had. A replay runs an older one.
	files map[string][]*cachedFile
	pool  *constantPool
	// running is the unit of the innermost call. Tengo hands a site only its arguments, so this is how it finds its Runtime.
	running *unit
}

type cachedFile struct {
	text []byte
	// programs is by whether the program is traced.
	programs map[bool]*program
	// exported is nil until ExportedTexts has looked at the file.
	exported map[string][]string
}

func (c *Cache) entry(file *File) *cachedFile {
	for _, known := range c.files[file.Name] {
		if bytes.Equal(known.text, file.Text) {
			return known
		}
	}
	if c.files == nil {
		c.files = map[string][]*cachedFile{}
	}
	fresh := &cachedFile{text: file.Text, programs: map[bool]*program{}}
	c.files[file.Name] = append(c.files[file.Name], fresh)
	return fresh
}
