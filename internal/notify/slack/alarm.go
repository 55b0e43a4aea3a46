package slack

import (
	"encoding/json"
	"net/url"
	"time"

	"driftsweep/internal/drift"
	"driftsweep/internal/report/wording"
)

const (
	stateAlarm  = "ALARM"
	stateOK     = "OK"
	stateNoData = "INSUFFICIENT_DATA"
)

// alarm is what CloudWatch publishes when an alarm changes state.
type alarm struct {
	Name        string `json:"AlarmName"`
	Description string `json:"AlarmDescription"`
	ARN         string `json:"AlarmArn"`
	Account     string `json:"AWSAccountId"`
	State       string `json:"NewStateValue"`
	OldState    string `json:"OldStateValue"`
	Reason      string `json:"NewStateReason"`
	ChangedAt   string `json:"StateChangeTime"`
}

func parseAlarm(body string) (alarm, bool) {
	var a alarm
	err := json.Unmarshal([]byte(body), &a)
	return a, err == nil && a.Name != "" && a.State != ""
}

// routine is the change that every alarm of a fresh deployment goes through.
func (a alarm) routine() bool { return a.OldState == stateNoData && a.State == stateOK }

func (a alarm) notice() wording.Notice {
	// The message's own Region field is a display name such as "US East (N. Virginia)".
	arn, _ := drift.ParseARN(a.ARN)
	n := wording.Notice{
		Text: a.Description, Trouble: a.State != stateOK, LinkLabel: "Open the alarm",
		Link: drift.ConsoleLink(arn.Region, "cloudwatch/home", "alarmsV2:alarm/"+url.PathEscape(a.Name)),
		Facts: []wording.Fact{
			{Label: "Reason", Text: a.Reason},
			{Label: "Where", Text: wording.Join(", ", a.Account, arn.Region)},
			{Label: "When", Text: a.when()},
		},
	}
	switch a.State {
	case stateAlarm:
		n.Headline = "Alarm: " + a.Name
	case stateOK:
		n.Headline, n.Text = "Cleared: "+a.Name, "The alarm is back to normal."
	default:
		n.Headline = "Alarm has no data: " + a.Name
	}
	return n
}

func (a alarm) when() string {
	at, err := time.Parse("2006-01-02T15:04:05Z0700", a.ChangedAt)
	if err != nil {
		return a.ChangedAt
	}
	return wording.Time(at)
}
