"""Asks for what is not its trial's."""

import asyncio
import json

from temporalio.api.workflowservice import v1 as api
from temporalio.client import Client
from temporalio.service import RPCError


async def status_of(call):
    try:
        await call
    except RPCError as error:
        return error.status.name


async def main():
    client = await Client.connect("localhost:7233")
    service, callback = client.workflow_service, {"nexus": {"url": "http://callbacks.test"}}
    calls = (
        client.get_workflow_handle("left").describe(),
        service.list_namespaces(api.ListNamespacesRequest()),
        service.start_workflow_execution(
            api.StartWorkflowExecutionRequest(completion_callbacks=[callback])
        ),
        service.update_workflow_execution(
            api.UpdateWorkflowExecutionRequest(request={"completion_callbacks": [callback]})
        ),
        service.start_activity_execution(
            api.StartActivityExecutionRequest(completion_callbacks=[callback])
        ),
        service.create_worker_deployment_version(
            api.CreateWorkerDeploymentVersionRequest(compute_config={})
        ),
    )
    statuses = [await status_of(each) for each in calls]
    await client.start_workflow("Left", id="left", task_queue="nobody")
    own = await service.describe_namespace(api.DescribeNamespaceRequest(namespace="default"))
    print(json.dumps([*statuses, own.namespace_info.name]))


asyncio.run(main())
