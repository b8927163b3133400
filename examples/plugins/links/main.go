// Command links is a DLOS checker. It flags links that the model was never given.
package main

import (
	"context"
	"log"
	"math"
	"net"
	"net/url"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"

	"dlos.example/client/dlosv1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/structpb"
)

var link = regexp.MustCompile(`(?i)https?://[\w\-.~:/?#@!$&*+,;=%]*[\w/=]`)

type checker struct {
	dlosv1.UnimplementedCheckerServiceServer
}

func (checker) Describe(context.Context, *dlosv1.DescribeRequest) (*dlosv1.DescribeResponse, error) {
	schema, err := structpb.NewStruct(map[string]any{
		"type":                 "object",
		"properties":           map[string]any{"hosts": map[string]any{"type": "array", "items": map[string]any{"type": "string"}}},
		"additionalProperties": false,
	})
	manifest := &dlosv1.Manifest{
		Name: "links", Version: "1.0.0", ProtocolVersion: 1, Axis: dlosv1.Axis_AXIS_FCS, SettingsSchema: schema,
	}
	return &dlosv1.DescribeResponse{Manifest: manifest}, err
}

func (checker) Check(_ context.Context, call *dlosv1.CheckRequest) (*dlosv1.CheckResponse, error) {
	output, known := call.GetRequest().GetOutput(), givenLinks(call)
	response := &dlosv1.CheckResponse{}
	// The contract counts code points, and Go counts bytes.
	var end uint32
	counted := 0
	for _, match := range link.FindAllStringIndex(output, -1) {
		address := output[match[0]:match[1]]
		start := end + uint32(utf8.RuneCountInString(output[counted:match[0]]))
		end, counted = start+uint32(utf8.RuneCountInString(address)), match[1]
		if end <= call.GetSpan().GetStart() {
			continue
		}
		unit := &dlosv1.Unit{Start: start, End: end, RuleId: "invented-link"}
		if !known[address] && !trusted(address, call.GetSettings()) {
			unit.Risk, unit.Message = 0.9, "No source has this link. Remove it."
		}
		response.Units = append(response.Units, unit)
	}
	return response, nil
}

func givenLinks(call *dlosv1.CheckRequest) map[string]bool {
	texts := []string{call.GetRequest().GetPrompt()}
	for _, evidence := range call.GetRequest().GetEvidence() {
		texts = append(texts, evidence.GetText())
	}
	for _, turn := range call.GetConversation().GetTurns() {
		if turn.GetOrigin() != dlosv1.Origin_ORIGIN_ASSISTANT {
			texts = append(texts, turn.GetText())
		}
	}
	known := map[string]bool{}
	for _, address := range link.FindAllString(strings.Join(texts, "\n"), -1) {
		known[address] = true
	}
	return known
}

func trusted(address string, settings *structpb.Struct) bool {
	parsed, err := url.Parse(address)
	if err != nil {
		return false
	}
	for _, host := range settings.GetFields()["hosts"].GetListValue().GetValues() {
		if strings.EqualFold(parsed.Hostname(), host.GetStringValue()) {
			return true
		}
	}
	return false
}

func main() {
	socket, ok := strings.CutPrefix(os.Getenv("DLOS_PLUGIN_ADDRESS"), "unix:")
	if !ok {
		log.Fatal("let the kernel start this program: name it in plugins.sources.links.command")
	}
	listener, err := net.Listen("unix", socket)
	if err != nil {
		log.Fatal(err)
	}
	server := grpc.NewServer(grpc.MaxRecvMsgSize(math.MaxInt32))
	dlosv1.RegisterCheckerServiceServer(server, checker{})
	log.Fatal(server.Serve(listener))
}
