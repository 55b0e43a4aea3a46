// Package event reads the EventBridge events that start a recheck. An event is only a hint to look:
// of its request it keeps the texts that may name a resource, in memory only.
package event

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/check/attribution"
	"driftsweep/internal/drift"
)

// MaxBytes bounds one event. CloudTrail leaves out any request above 100 KB, so a real one is smaller.
const MaxBytes = 256 << 10

// The detail types that mean something here.
const (
	apiCall     = "AWS API Call via CloudTrail"
	stackStatus = "CloudFormation Stack Status Change"
)

// Event is a write call or a stack's change of status. The zero value is one that cannot have caused drift.
type Event struct {
	Account, Region string
	// Call and Texts, the strings of its request, are set for a write call. Texts can hold secrets.
	Call  attribution.Call
	Texts []string
	// StackID and Status are set for a stack.
	StackID, Status string
}

type envelope struct {
	Type            string `json:"detail-type"`
	Account, Region string
	Time            time.Time
	Detail          *detail
}

type detail struct {
	EventID, EventSource, EventName, EventCategory string
	EventTime                                      time.Time
	AWSRegion, RecipientAccountID                  string
	ErrorCode                                      string
	ReadOnly                                       bool
	UserIdentity                                   struct{ ARN, InvokedBy string }
	RequestParameters                              any
	Resources                                      []struct{ ARN string }

	StackID       string                  `json:"stack-id"`
	StatusDetails struct{ Status string } `json:"status-details"`
}

var (
	accountID  = regexp.MustCompile(`^\d{12}$`)
	regionName = regexp.MustCompile(`^[a-z]{2,4}(-[a-z]+){1,3}-\d{1,2}$`)
)

// Parse reads one event. Its errors quote nothing from it.
func Parse(data []byte) (Event, error) {
	if len(data) > MaxBytes {
		return Event{}, fmt.Errorf("it has %d bytes, and an event has at most %d", len(data), MaxBytes)
	}
	var in envelope
	if err := json.Unmarshal(data, &in); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
			return Event{}, fmt.Errorf("its %s has the wrong type", wrong.Field)
		}
		return Event{}, errors.New("it is not a JSON object with valid times")
	}
	if in.Type == "" || in.Detail == nil {
		return Event{}, errors.New(`it is not an EventBridge event, which has a "detail-type" and a "detail"`)
	}
	d := in.Detail
	e := Event{Account: cmp.Or(in.Account, d.RecipientAccountID), Region: cmp.Or(in.Region, d.AWSRegion)}
	switch {
	case in.Type != apiCall && in.Type != stackStatus:
		return Event{}, nil
	case !accountID.MatchString(e.Account) || !regionName.MatchString(e.Region):
		return Event{}, errors.New(`its "account" or "region" is missing or not valid`)
	case in.Type == stackStatus:
		return e.ofStack(d)
	case d.EventName == "" || d.EventSource == "":
		return Event{}, errors.New(`its "detail" lacks "eventName" or "eventSource"`)
	case d.harmless():
		return Event{}, nil
	}
	e.Call = attribution.NewCall(d.EventID, d.EventSource, d.EventName, cmp.Or(d.UserIdentity.ARN, d.UserIdentity.InvokedBy), e.Region, cmp.Or(d.EventTime, in.Time))
	for _, resource := range d.Resources {
		e.Texts = append(e.Texts, resource.ARN)
	}
	property.Leaves(d.RequestParameters, func(text string) { e.Texts = append(e.Texts, text) })
	return e, nil
}

func (e Event) ofStack(d *detail) (Event, error) {
	if place := drift.PlaceOf(d.StackID); place.Account != e.Account || place.Region != e.Region || d.StatusDetails.Status == "" {
		return Event{}, errors.New(`its "detail" lacks a status, or the id of a stack in its account and Region`)
	}
	e.StackID, e.Status = d.StackID, d.StatusDetails.Status
	return e, nil
}

// harmless includes the calls to CloudFormation itself, so that a recheck's own detection does not start another.
func (d *detail) harmless() bool {
	return d.ErrorCode != "" || d.ReadOnly || cmp.Or(d.EventCategory, "Management") != "Management" ||
		attribution.ByCloudFormation(d.UserIdentity.InvokedBy) || d.EventSource == "cloudformation.amazonaws.com"
}

// Deploying reports whether the event is of a stack whose deployment has yet to end.
func (e *Event) Deploying() bool { return strings.HasSuffix(e.Status, "_IN_PROGRESS") }

// Split cuts a file into its events: one, a list, or several in a row.
func Split(text []byte) (events []json.RawMessage, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	for values := 0; decoder.More() || values == 0; values++ {
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return nil, notJSON(text, err)
		}
		var list []json.RawMessage
		if value[0] != '[' || json.Unmarshal(value, &list) != nil {
			list = append(list, value)
		}
		events = append(events, list...)
	}
	return events, nil
}

func notJSON(text []byte, err error) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d is not valid JSON", 1+bytes.Count(text[:min(int(syntax.Offset), len(text))], []byte("\n")))
	}
	return errors.New("it is empty or cut short")
}
