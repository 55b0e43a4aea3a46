AWSTemplateFormatVersion: "2010-09-09"
Description: One unused queue, which canary.sh changes by hand to see that driftsweep notices.

Resources:
  Queue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      DelaySeconds: 20
      MessageRetentionPeriod: 60
      SqsManagedSseEnabled: true
