package app

import "context"

// ownerOf is the user whose library a run goes on with, whoever resumes it.
func (a *App) ownerOf(context.Context, string) (string, error) { return "", nil }
