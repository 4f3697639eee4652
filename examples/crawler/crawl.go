package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"sync"
	"sync/atomic"

	"example.com/gatepool"
)

// crawl fetches each page that can be reached from the root of origin, once. It
// stops at the first error or when ctx ends, and returns the number fetched.
func crawl(ctx context.Context, lane *gatepool.Lane, client *http.Client, origin string) (int, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)

	var (
		seen    sync.Map
		fetched atomic.Int64
		visit   func(ctx context.Context, path string)
	)
	visit = func(ctx context.Context, path string) {
		if _, again := seen.LoadOrStore(path, true); again {
			return
		}
		err := lane.SubmitContext(ctx, func(ctx context.Context) {
			page, err := fetch(ctx, client, origin+path)
			if err != nil {
				fail(err)
				return
			}
			fetched.Add(1)
			for _, link := range localLink.FindAllSubmatch(page, -1) {
				visit(ctx, string(link[1]))
			}
		})
		if err != nil {
			fail(err)
		}
	}
	visit(ctx, "/")

	// Once ctx ends every fetch fails at once, so this wait needs no deadline.
	if err := lane.WaitIdle(context.Background()); err != nil {
		fail(err)
	}
	return int(fetched.Load()), context.Cause(ctx)
}

// localLink is enough for the pages of site. Other HTML needs a parser.
var localLink = regexp.MustCompile(`href="(/[^"]*)"`)

// fetch is ordinary blocking code: the pool works out that it waits.
func fetch(ctx context.Context, client *http.Client, url string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("get %s: %s", url, resp.Status)
	}
	return io.ReadAll(resp.Body)
}
