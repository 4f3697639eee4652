package main

import (
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"
)

// A site is a slow web site of numbered pages. Each links to the root, which is
// page 0, and to a few others, so that most can be reached in several ways.
type site struct {
	pages   int
	latency time.Duration

	mu                    sync.Mutex
	inFlight, maxInFlight int
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	page, err := strconv.Atoi("0" + r.URL.Path[1:])
	if err != nil || page >= s.pages {
		http.NotFound(w, r)
		return
	}
	s.count(+1)
	defer s.count(-1)
	time.Sleep(s.latency)

	fmt.Fprintln(w, `<a href="/">home</a>`)
	for link := 3*page + 1; link <= 3*page+5 && link < s.pages; link++ {
		fmt.Fprintf(w, "<a href=\"/%[1]d\">page %[1]d</a>\n", link)
	}
}

func (s *site) count(delta int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inFlight += delta
	s.maxInFlight = max(s.maxInFlight, s.inFlight)
}

// peak is the most requests that the site has served at once.
func (s *site) peak() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.maxInFlight
}
