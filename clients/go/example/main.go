package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	dlos "dlos.example/client"
	"dlos.example/client/dlosv1"
)

func main() {
	client, err := dlos.New(os.Args[1], dlos.WithTimeout(10*time.Second))
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	draft := "The crossing takes two hours."
	evidence := []*dlosv1.Evidence{{Id: "timetable", Text: "The crossing takes 40 minutes."}}
	run, err := client.Run(context.Background(), &dlosv1.RunRequest{Output: &draft, Evidence: evidence})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(run.FinalOutput)
	for _, finding := range run.Attempts[0].Validation.Findings {
		fmt.Println("wrong:", draft[finding.Start:finding.End])
	}
}
