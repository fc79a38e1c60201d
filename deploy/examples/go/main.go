// Stores an order and its event in one transaction: go run . ID CUSTOMER
// The connection comes from PGHOST, PGUSER and so on.
package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"log"
	"os"

	_ "github.com/lib/pq"
)

type order struct {
	ID       string `json:"id"`
	Customer string `json:"customer"`
}

func placeOrder(ctx context.Context, db *sql.DB, o order) error {
	payload, err := json.Marshal(o)
	if err != nil {
		return err
	}
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() // It does nothing after a commit.

	// The order comes first: its lock makes the writers of one key take turns.
	_, err = tx.ExecContext(ctx, "INSERT INTO orders (id, customer) VALUES ($1, $2)", o.ID, o.Customer)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, "INSERT INTO outbox (key, payload) VALUES ($1, $2)", o.ID, string(payload))
	if err != nil {
		return err
	}
	return tx.Commit()
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: placeorder ID CUSTOMER")
	}
	db, err := sql.Open("postgres", "")
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	if err := placeOrder(context.Background(), db, order{ID: os.Args[1], Customer: os.Args[2]}); err != nil {
		log.Fatal(err)
	}
}
