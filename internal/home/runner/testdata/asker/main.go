// Asker makes the requests that its arguments name, as METHOD URL HOST, with Go's own client.
package main

import (
	"fmt"
	"net/http"
	"os"
	"slices"
)

func main() {
	for one := range slices.Chunk(os.Args[1:], 3) {
		req, _ := http.NewRequest(one[0], one[1], nil)
		req.Host = one[2]
		reply, err := http.DefaultClient.Do(req)
		if err != nil {
			fmt.Println(err)
			continue
		}
		fmt.Println(reply.StatusCode)
		reply.Body.Close()
	}
}
