# The AWS CLI's part in access_test.go. create prints each resource's logical and physical id.
account=123456789012
topic=arn:aws:sns:us-east-1:$account:news
shared=arn:aws:iam::$account:policy/shared
permission=app-ApiANYpingPingPermission3EC4806D-HNjdwPvueJi1

policy() { printf '{"Version":"2012-10-17","Statement":[%s]}' "$1"; }
allow() { printf '{"Effect":"Allow","Action":"%s","Resource":"%s"%s}' "$1" "$2" "${3:+,$3}"; }
queue_policy() { aws sqs set-queue-attributes --queue-url "$1" --attributes "{\"Policy\":\"$(policy "$2" | sed 's/"/\\"/g')\"}"; }
record() {
	aws route53 change-resource-record-sets --hosted-zone-id "$Zone" --change-batch \
		"{\"Changes\":[{\"Action\":\"$1\",\"ResourceRecordSet\":{\"Name\":\"$2\",\"Type\":\"$3\",\"TTL\":$4,\"ResourceRecords\":[{\"Value\":\"$5\"}]}}]}"
}
text() { aws "$@" --output text; }

reads=$(allow s3:GetObject 'arn:aws:s3:::data/*')
uploads=$(allow s3:PutObject 'arn:aws:s3:::data/*' "\"Principal\":{\"AWS\":\"arn:aws:iam::$account:role/api\"}")
everyone='"Principal":"*"'
partner='"Principal":{"AWS":"arn:aws:iam::444455556666:root"}'
trust=$(policy '{"Effect":"Allow","Principal":{"Service":"lambda.amazonaws.com"},"Action":"sts:AssumeRole"}')

create() {
	{
		aws iam create-policy --policy-name shared --policy-document "$(policy "$(allow s3:ListBucket arn:aws:s3:::data)")"
		aws iam create-role --role-name api --assume-role-policy-document "$trust"
		aws iam put-role-policy --role-name api --policy-name default --policy-document "$(policy "$reads")"
		aws iam create-role --role-name bounded --assume-role-policy-document "$trust" --permissions-boundary $shared
		aws iam attach-role-policy --role-name bounded --policy-arn arn:aws:iam::aws:policy/ReadOnlyAccess
		aws iam put-role-policy --role-name bounded --policy-name own --policy-document "$(policy "$(allow sqs:SendMessage arn:aws:sqs:us-east-1:$account:jobs)")"
		aws iam create-group --group-name readers
		aws iam attach-group-policy --group-name readers --policy-arn $shared
		aws iam create-user --user-name dana
		aws iam add-user-to-group --user-name dana --group-name readers

		aws s3api create-bucket --bucket data
		aws s3api put-bucket-policy --bucket data --policy "$(policy "$uploads")"
		aws s3api create-bucket --bucket bare
		aws sns create-topic --name news
		Queue=$(text sqs create-queue --queue-name jobs)
		queue_policy "$Queue" "$(allow sqs:SendMessage arn:aws:sqs:us-east-1:$account:jobs \
			"\"Principal\":{\"Service\":\"sns.amazonaws.com\"},\"Condition\":{\"ArnEquals\":{\"aws:SourceArn\":\"$topic\"}}")"
		BareQueue=$(text sqs create-queue --queue-name bare)
		Key=$(text kms create-key --query KeyMetadata.KeyId)

		Group=$(text ec2 create-security-group --group-name web --description web --query GroupId)
		Closed=$(text ec2 create-security-group --group-name closed --description closed --query GroupId)
		aws ec2 authorize-security-group-ingress --group-id "$Group" --ip-permissions \
			"[{\"IpProtocol\":\"tcp\",\"FromPort\":443,\"ToPort\":443,\"UserIdGroupPairs\":[{\"GroupId\":\"$Closed\"}]}]"
		aws ec2 revoke-security-group-egress --group-id "$Closed" --ip-permissions '[{"IpProtocol":"-1","IpRanges":[{"CidrIp":"0.0.0.0/0"}]}]'
		aws ec2 authorize-security-group-egress --group-id "$Closed" --protocol tcp --port 443 --cidr 10.0.0.0/16

		echo 'def main(event, context): pass' >index.py
		python -m zipfile -c code.zip index.py
		for name in worker private; do
			aws lambda create-function --function-name $name --runtime python3.12 --handler index.main --role arn:aws:iam::$account:role/api --zip-file fileb://code.zip
		done
		aws lambda add-permission --function-name worker --statement-id $permission --action lambda:InvokeFunction --principal sns.amazonaws.com --source-arn $topic
		aws lambda create-function-url-config --function-name private --auth-type AWS_IAM

		Zone=$(basename "$(text route53 create-hosted-zone --name example.com --caller-reference 1 --query HostedZone.Id)")
		record CREATE www.example.com. A 300 192.0.2.1
		record CREATE example.com. TXT 60 '\"v=spf1 -all\"'
	} >/dev/null
	echo Role=api RoleDefaultPolicy=app-RoleD-1 Bounded=bounded Shared=$shared User=dana Readers=readers Bucket=data BucketPolicy=data BareBucket=bare \
		Queue="$Queue" QueuePolicy=app-Queue-1 BareQueue="$BareQueue" Topic=$topic Key="$Key" Group="$Group" Rule=sgr-1 Closed="$Closed" \
		Function=worker Permission=$permission Private=private PrivateUrl=arn:aws:lambda:us-east-1:$account:function:private \
		Zone="$Zone" Record=www.example.com Records=app-Records-1
}

change() {
	aws iam attach-role-policy --role-name api --policy-arn arn:aws:iam::aws:policy/AdministratorAccess
	aws iam put-role-policy --role-name api --policy-name read-secrets --policy-document "$(policy "$(allow secretsmanager:GetSecretValue '*')")"
	aws iam put-role-policy --role-name api --policy-name default --policy-document "$(policy "$reads,$(allow '*' '*')")"
	aws iam delete-role-permissions-boundary --role-name bounded
	aws iam detach-role-policy --role-name bounded --policy-arn arn:aws:iam::aws:policy/ReadOnlyAccess
	aws iam delete-role-policy --role-name bounded --policy-name own
	aws iam create-policy-version --policy-arn $shared --set-as-default --policy-document "$(policy "$(allow 's3:*' arn:aws:s3:::data)")"
	aws iam remove-user-from-group --user-name dana --group-name readers
	aws iam put-user-policy --user-name dana --policy-name extra --policy-document "$(policy "$reads")"
	aws iam create-user --user-name stranger
	aws iam add-user-to-group --user-name stranger --group-name readers

	aws s3api put-bucket-policy --bucket data --policy "$(policy "$uploads,$(allow s3:GetObject 'arn:aws:s3:::data/*' "$everyone")")"
	aws s3api put-bucket-policy --bucket bare --policy "$(policy "$(allow s3:GetObject 'arn:aws:s3:::bare/*' "$partner")")"
	queue_policy "$Queue" "$(allow sqs:SendMessage arn:aws:sqs:us-east-1:$account:jobs "$everyone")"
	queue_policy "$BareQueue" "$(allow sqs:ReceiveMessage arn:aws:sqs:us-east-1:$account:bare "$partner")"
	aws sns add-permission --topic-arn $topic --label partner --aws-account-id 444455556666 --action-name Subscribe
	aws kms put-key-policy --key-id "$Key" --policy-name default --policy "$(policy "$(allow 'kms:*' '*' "$everyone")")"

	aws ec2 authorize-security-group-ingress --group-id "$Group" --protocol tcp --port 22 --cidr 0.0.0.0/0
	aws ec2 revoke-security-group-ingress --group-id "$Group" --ip-permissions \
		"[{\"IpProtocol\":\"tcp\",\"FromPort\":443,\"ToPort\":443,\"UserIdGroupPairs\":[{\"GroupId\":\"$Closed\"}]}]"
	aws ec2 authorize-security-group-egress --group-id "$Closed" --ip-permissions '[{"IpProtocol":"-1","IpRanges":[{"CidrIp":"0.0.0.0/0"}]}]'

	aws lambda add-permission --function-name worker --statement-id lambda-0f8fad5b-d9cb-469f-a165-70867728950e --action lambda:InvokeFunction --principal '*'
	aws lambda remove-permission --function-name worker --statement-id $permission
	aws lambda create-function-url-config --function-name worker --auth-type NONE
	aws lambda update-function-url-config --function-name private --auth-type NONE

	record UPSERT www.example.com. A 300 203.0.113.9
	record DELETE example.com. TXT 60 '\"v=spf1 -all\"'
}
