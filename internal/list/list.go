// Package list is an intrusive doubly linked list. Unlike container/list it
// never allocates: a value embeds one Node for each list that it may be on.
package list

import "iter"

// A Node is a value's place on at most one List.
type Node[T any] struct {
	Value      T
	prev, next *Node[T]
	list       *List[T]
}

// List returns the list that n is on, or nil.
func (n *Node[T]) List() *List[T] { return n.list }

// Remove takes n off its list, if it is on one.
func (n *Node[T]) Remove() {
	l := n.list
	if l == nil {
		return
	}
	if l.len--; l.len == 0 {
		l.front = nil
	} else if l.front == n {
		l.front = n.next
	}
	n.prev.next, n.next.prev = n.next, n.prev
	n.prev, n.next, n.list = nil, nil, nil
}

// A List is a ring of nodes. The zero value is empty.
type List[T any] struct {
	front *Node[T]
	len   int
}

// Len returns the number of nodes.
func (l *List[T]) Len() int { return l.len }

// Front returns the first value of a list that is not empty.
func (l *List[T]) Front() T { return l.front.Value }

// Back returns the last value of a list that is not empty.
func (l *List[T]) Back() T { return l.front.prev.Value }

// PushBack moves n, from whichever list it is on, to the back of l.
func (l *List[T]) PushBack(n *Node[T]) {
	n.Remove()
	if l.front == nil {
		l.front, n.prev = n, n
	}
	l.link(n, l.front)
}

// InsertBefore puts n, which is on no list, just before mark, which is on l.
func (l *List[T]) InsertBefore(n, mark *Node[T]) {
	l.link(n, mark)
	if l.front == mark {
		l.front = n
	}
}

func (l *List[T]) link(n, next *Node[T]) {
	n.prev, n.next, n.list = next.prev, next, l
	n.prev.next, next.prev = n, n
	l.len++
}

// All yields the values from front to back. The loop's body may remove or move
// the node that it was given, or insert before it, but touch no other.
func (l *List[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		n := l.front
		for range l.len {
			next := n.next
			if !yield(n.Value) {
				return
			}
			n = next
		}
	}
}
