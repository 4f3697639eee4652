package gatepool_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// readFiles returns the text of each file that matches a pattern, by path.
func readFiles(t *testing.T, patterns ...string) map[string]string {
	t.Helper()
	files := map[string]string{}
	for _, pattern := range patterns {
		names, err := fs.Glob(os.DirFS("."), pattern)
		require.NoError(t, err)
		require.NotEmpty(t, names, pattern)
		for _, name := range names {
			text, err := os.ReadFile(name)
			require.NoError(t, err)
			files[name] = string(text)
		}
	}
	return files
}

func readDocs(t *testing.T) map[string]string { return readFiles(t, "*.md", "docs/*.md") }

func TestEveryGoBlockInTheDocsComesFromAnExample(t *testing.T) {
	squeeze := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	var compiled strings.Builder
	for _, source := range readFiles(t, "example*_test.go", "examples/*/*.go") {
		compiled.WriteString(squeeze(source))
	}
	goBlock := regexp.MustCompile("(?s)```go\r?\n(.*?)```")
	for name, page := range readDocs(t) {
		for _, block := range goBlock.FindAllStringSubmatch(page, -1) {
			assert.True(t, strings.Contains(compiled.String(), squeeze(block[1])), "%s has code that no example has:\n%s", name, block[1])
		}
	}
}

func TestEveryLinkInTheDocsLeadsToAFile(t *testing.T) {
	relativeLink := regexp.MustCompile(`\]\(([\w./-]+\.\w+|[\w./-]+/[\w-]+)(#[\w-]*)?\)`)
	for name, page := range readDocs(t) {
		for _, link := range relativeLink.FindAllStringSubmatch(page, -1) {
			_, err := os.Stat(path.Join(path.Dir(name), link[1]))
			assert.NoError(t, err, name)
		}
	}
}
