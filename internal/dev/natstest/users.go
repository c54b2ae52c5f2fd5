package natstest

import (
	"fmt"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"
)

// must is for making keys and claims, which fails only without randomness.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// SeedUser returns the settings of a server with one new user, and that user's seed.
func SeedUser() (config string, seed []byte) {
	user := must(nkeys.CreateUser())
	return fmt.Sprintf("authorization { users: [{nkey: %q}] }", must(user.PublicKey())), must(user.Seed())
}

// JWTUser returns the settings of a server that trusts a new operator, and the credentials of a user of its account.
func JWTUser() (config string, credentials []byte) {
	operator, system, account, user := must(nkeys.CreateOperator()), must(nkeys.CreateAccount()), must(nkeys.CreateAccount()), must(nkeys.CreateUser())
	claims := jwt.NewAccountClaims(must(account.PublicKey()))
	claims.Limits.JetStreamLimits = jwt.JetStreamLimits{MemoryStorage: -1, DiskStorage: -1, Streams: -1, Consumer: -1}
	config = fmt.Sprintf("operator: %q\nsystem_account: %q\nresolver: MEMORY\nresolver_preload: {%[2]q: %q, %q: %q}",
		must(jwt.NewOperatorClaims(must(operator.PublicKey())).Encode(operator)),
		must(system.PublicKey()), must(jwt.NewAccountClaims(must(system.PublicKey())).Encode(operator)),
		claims.Subject, must(claims.Encode(operator)))
	return config, must(jwt.FormatUserConfig(must(jwt.NewUserClaims(must(user.PublicKey())).Encode(account)), must(user.Seed())))
}
