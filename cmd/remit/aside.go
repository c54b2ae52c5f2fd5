package main

import "context"

// aside calls say once ctx is done, while the verb goes on with its work. After
// end has returned, say has either finished or will never start, so its words
// cannot follow the verb's result.
func aside(ctx context.Context, say func()) (end func()) {
	said := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(said)
		say()
	})
	return func() {
		if !stop() {
			<-said
		}
	}
}
