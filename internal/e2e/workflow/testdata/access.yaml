# The stack of access_test.go, whose resources access.sh creates in moto.
Resources:
  Role: {Type: AWS::IAM::Role}
  RoleDefaultPolicy:
    Type: AWS::IAM::Policy
    Properties:
      Roles: [!Ref Role]
      PolicyName: default
      PolicyDocument:
        Statement: [{Effect: Allow, Action: [s3:GetObject], Resource: !Sub "${Bucket.Arn}/*"}]
  Bounded:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !Ref Shared
      ManagedPolicyArns: [!Sub "arn:${AWS::Partition}:iam::aws:policy/ReadOnlyAccess"]
      Policies:
        - PolicyName: own
          PolicyDocument:
            Statement: [{Effect: Allow, Action: sqs:SendMessage, Resource: !GetAtt Queue.Arn}]
  Shared:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Groups: [!Ref Readers]
      PolicyDocument:
        Statement: [{Effect: Allow, Action: s3:ListBucket, Resource: !GetAtt Bucket.Arn}]
  User:
    Type: AWS::IAM::User
    Properties: {Groups: [!Ref Readers]}
  Readers: {Type: AWS::IAM::Group}
  Bucket: {Type: AWS::S3::Bucket}
  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Statement:
          - {Effect: Allow, Principal: {AWS: !GetAtt Role.Arn}, Action: s3:PutObject, Resource: !Sub "${Bucket.Arn}/*"}
  BareBucket: {Type: AWS::S3::Bucket}
  Queue: {Type: AWS::SQS::Queue}
  QueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref Queue]
      PolicyDocument:
        Statement:
          - Effect: Allow
            Principal: {Service: sns.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt Queue.Arn
            Condition: {ArnEquals: {aws:SourceArn: !Ref Topic}}
  BareQueue: {Type: AWS::SQS::Queue}
  Topic: {Type: AWS::SNS::Topic}
  Key: {Type: AWS::KMS::Key}
  Group: {Type: AWS::EC2::SecurityGroup}
  Rule:
    Type: AWS::EC2::SecurityGroupIngress
    Properties: {GroupId: !GetAtt Group.GroupId, IpProtocol: tcp, FromPort: 443, ToPort: 443, SourceSecurityGroupId: !Ref Closed, Description: It's the proxy}
  Closed:
    Type: AWS::EC2::SecurityGroup
    Properties:
      SecurityGroupEgress: [{IpProtocol: tcp, FromPort: 443, ToPort: 443, CidrIp: 10.0.0.0/16}]
  Function: {Type: AWS::Lambda::Function}
  Permission:
    Type: AWS::Lambda::Permission
    Properties: {FunctionName: !GetAtt Function.Arn, Action: lambda:InvokeFunction, Principal: sns.amazonaws.com, SourceArn: !Ref Topic}
  Private: {Type: AWS::Lambda::Function}
  PrivateUrl:
    Type: AWS::Lambda::Url
    Properties: {TargetFunctionArn: !GetAtt Private.Arn, AuthType: AWS_IAM}
  Zone: {Type: AWS::Route53::HostedZone}
  Record:
    Type: AWS::Route53::RecordSet
    Properties: {HostedZoneId: !Ref Zone, Name: www.example.com, Type: A, TTL: 300, ResourceRecords: [192.0.2.1]}
  Records:
    Type: AWS::Route53::RecordSetGroup
    Properties:
      HostedZoneName: example.com.
      RecordSets: [{Name: example.com., Type: TXT, TTL: "60", ResourceRecords: ['"v=spf1 -all"']}]
