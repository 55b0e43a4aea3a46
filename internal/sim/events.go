package sim

import (
	"net/http"
	"time"
)

// sendMessage hands the message to Options.OnMessage. Nothing can receive it from the simulator.
func (s *Server) sendMessage(r *request) (any, *Fault) {
	const longest, longestDelay = 256 << 10, 900
	if len(r.input.MessageBody) > longest || r.input.DelaySeconds > longestDelay {
		return nil, refuse(http.StatusBadRequest, "InvalidParameterValue", "The message is too long, or its delay is.")
	}
	if s.options.OnMessage != nil {
		s.options.OnMessage(r.input.MessageBody, time.Duration(r.input.DelaySeconds)*time.Second)
	}
	return struct {
		ID string `json:"MessageId"`
	}{uuid(r.input.MessageBody)}, nil
}

// OnEventBridge is the call as EventBridge delivers it. Request is a JSON object.
func (e Event) OnEventBridge(request string) string {
	detail, _ := decode(e.summary().CloudTrailEvent).(map[string]any)
	detail["requestParameters"], detail["eventCategory"] = decode(request), "Management"
	return envelope("AWS API Call via CloudTrail", e.Source, e.Account, e.Region, e.Time, detail)
}

// StatusEvent is what EventBridge delivers when the stack takes on its present status.
func (s *Stack) StatusEvent(at time.Time) string {
	return envelope("CloudFormation Stack Status Change", "cloudformation.amazonaws.com", s.Account, s.Region, at,
		map[string]any{"stack-id": s.ID(), "status-details": map[string]string{"status": s.status(at)}})
}

func envelope(detailType, source, account, region string, at time.Time, detail any) string {
	return encode(map[string]any{
		"version": "0", "id": uuid(encode(detail)), "detail-type": detailType, "source": "aws." + source[:len(source)-len(".amazonaws.com")],
		"account": account, "region": region, "time": at.UTC().Format(time.RFC3339), "resources": []string{}, "detail": detail,
	})
}
