package web

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/home/access"
)

func TestARunIsSharedAndTakenBack(t *testing.T) {
	r := review(t)
	id := r.finish(r.start("Review the shop.", "")).ID
	bob, err := r.Tokens().Issue(t.Context(), access.Identity{Name: "bob", Role: access.Operator}, time.Now())
	require.NoError(t, err)
	guest := newTab(t).expectRefusals()
	guest.visit(r.url + "/#token=" + bob.Secret)
	guest.shows("h1", "Runs")

	owner := r.open(access.Operator, "/runs/"+id)
	owner.click(".run-head button", "Share")
	owner.enter("[name=user]", "bob")
	owner.click("dialog button[type=submit]", "Share")
	owner.shows(".people li", "team owner", "bob reads")
	guest.click("tbody a", "Review the shop.")
	guest.says(".meta", "Shared by team, to read")
	guest.shows(".run-head .buttons button", "Verify", "Export")

	owner.click(".people button", "")
	owner.shows(".people li", "team owner")
	guest.says(".alerts", "run_not_found")

	_, err = r.Tokens().Revoke(t.Context(), "bob", time.Now())
	require.NoError(t, err)
	owner.enter("[name=user]", "bob")
	owner.click("dialog button[type=submit]", "Share")
	owner.says(".people", "bob has no token that may read it")
}
