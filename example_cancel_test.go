package gatepool_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/gatepool"
)

// A counting loop is cancelled from outside. It polls a source that is linked to
// two others, so either of them can stop it.
func ExampleCancelSource() {
	user, shutdown := gatepool.NewCancelSource(), gatepool.NewCancelSource()
	user.Token().Register(func() { fmt.Println("first callback") })
	user.Token().Register(func() { fmt.Println("second callback") })

	either := gatepool.NewCancelSource(user.Token(), shutdown.Token())
	defer either.Cancel()
	token := either.Token()

	counting, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for n := 0; !token.Canceled(); n++ {
			if n == 1000 {
				close(counting)
			}
		}
	}()

	<-counting
	user.CancelCause(errors.New("the user pressed stop"))
	<-stopped
	fmt.Println("stopped counting:", context.Cause(token))
	fmt.Println("shutting down:", shutdown.Token().Canceled())
	// Output:
	// second callback
	// first callback
	// stopped counting: the user pressed stop
	// shutting down: false
}

// Restarting the countdown at each message makes an idle timeout.
func ExampleCancelSource_CancelAfter() {
	messages := make(chan string, 2)
	messages <- "hello"
	messages <- "world"
	close(messages)

	idle := gatepool.NewCancelSource()
	defer idle.Cancel()
	for message := range messages {
		idle.CancelAfter(10 * time.Millisecond)
		fmt.Println(message)
	}

	<-idle.Token().Done()
	fmt.Println(idle.Token().Err())
	// Output:
	// hello
	// world
	// context deadline exceeded
}

// A request may cancel the setting up of a download, but not the download itself.
func ExampleCancelSource_Detach() {
	request, endRequest := context.WithCancel(context.Background())
	download := gatepool.NewCancelSource(request)

	download.Detach() // the download is set up
	endRequest()
	fmt.Println("after the request:", download.Token().Err())

	download.Cancel()
	fmt.Println("after the download:", download.Token().Err())
	// Output:
	// after the request: <nil>
	// after the download: context canceled
}

func ExampleToken_Register() {
	source := gatepool.NewCancelSource()
	token := source.Token()

	token.Register(func() { fmt.Println("close the connection") })
	unregister := token.Register(func() { fmt.Println("roll back") })
	fmt.Println("rollback prevented:", unregister())

	source.Cancel()
	token.Register(func() { fmt.Println("a late callback runs at once") })
	// Output:
	// rollback prevented: true
	// close the connection
	// a late callback runs at once
}

func ExampleNone() {
	sum := func(token gatepool.Token, n int) (total int) {
		for i := 1; i <= n && !token.Canceled(); i++ {
			total += i
		}
		return total
	}
	fmt.Println(sum(gatepool.None(), 100))
	// Output: 5050
}
