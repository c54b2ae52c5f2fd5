package remit_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/remit/remit"
)

func must(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// scratch keeps the examples out of your own home.
func scratch() (home string, remove func()) {
	home, err := os.MkdirTemp("", "remit-example-")
	must(err)
	return home, func() { must(os.RemoveAll(home)) }
}

// A run is started, followed to its end, and given a new turn.
func Example() {
	home, remove := scratch()
	defer remove()
	ctx := context.Background()

	r, err := remit.Open(remit.Options{Home: home})
	must(err)
	defer r.Close()
	id, err := r.Start(ctx, remit.Request{
		Objective: "Look for injection.", Agent: "code-review",
		Choices: remit.Choices{Model: "script/testdata/replies.yaml", Workspace: "testdata"},
	})
	must(err)
	must(r.Follow(ctx, id, func(e remit.Event) error {
		if e.Type == "skill/loaded" || e.Type == "run/completed" {
			fmt.Println(e.Type)
		}
		return nil
	}))
	must(r.Resume(ctx, id, remit.Resumption{Delegation: "D-001", Message: "And the shell?"}))
	run, err := r.Wait(ctx, id)
	must(err)
	fmt.Println(run.Status, run.Delegations[0].LoadedSkills, run.Delegations[0].Result)
	// Output:
	// skill/loaded
	// run/completed
	// completed [injection-tracing] Nor is any shell command.
}

// Every error has a code that stays the same from release to release.
func ExampleCode() {
	home, remove := scratch()
	defer remove()
	r, err := remit.Open(remit.Options{Home: home})
	must(err)
	defer r.Close()

	_, err = r.Show(context.Background(), "last")
	fmt.Println(remit.Code(err))
	// Output: run_not_found
}

// With a server, the program needs no home and no key for a model, and the run goes on without it.
func ExampleOpen_server() {
	r, err := remit.Open(remit.Options{Server: os.Getenv("REMIT_SERVER"), Token: os.Getenv("REMIT_TOKEN")})
	must(err)
	defer r.Close()

	id, err := r.Start(context.Background(), remit.Request{Engagement: "examples/code-review.yaml"})
	must(err)
	fmt.Println("remit await", id)
}
