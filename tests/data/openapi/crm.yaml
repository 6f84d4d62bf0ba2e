openapi: 3.0.3
info: {title: CRM, version: "1"}
servers:
  - url: https://crm.test/{version}
    variables: {version: {default: v2}}
paths:
  /contacts:
    get:
      responses:
        200:
          description: A page.
          content:
            application/json:
              schema:
                type: object
                properties:
                  data: {type: array, items: {$ref: "#/components/schemas/Contact"}}
                  has_more: {type: boolean, example: true}
                  next_cursor: {type: string}
                  error: {type: string}
    post:
      responses:
        400: {description: Wrong.}
        201:
          description: Made.
          headers:
            Location: {schema: {type: string}}
            X-Quota: {schema: {type: integer, example: 99}}
          content:
            application/xml: {example: <contact/>}
            application/vnd.crm+json: {schema: {$ref: "#/components/schemas/Contact"}}
  /contacts/{contactId}:
    get:
      responses:
        200: {$ref: "#/components/responses/Contact"}
    delete:
      responses:
        204: {description: Gone.}
  /contacts/export:
    get:
      responses:
        200:
          description: All of them.
          content:
            text/csv: {example: "name\nAda ${id}\n"}
  /contacts/{contactId}/archive:
    post:
      responses:
        2XX: {$ref: "#/components/responses/Contact"}
  /contacts/{contactId}/notes:
    post:
      responses:
        default:
          description: Made.
          content:
            application/json:
              examples:
                plain: {$ref: "#/components/examples/Note"}
components:
  examples:
    Note:
      value: {data: {id: 7, contact_id: con_a1, text: Called., day: 2020-01-15}}
  responses:
    Contact:
      description: One.
      content:
        application/json: {schema: {$ref: "#/components/schemas/Contact"}}
  schemas:
    Thing:
      type: object
      required: [id]
      properties:
        id: {type: string, example: con_a1}
      example: {id: con_a1}
    Contact:
      allOf:
        - $ref: "#/components/schemas/Thing"
        - type: object
          required: [email, password]
          properties:
            email: {type: string, format: email}
            password: {type: string, writeOnly: true}
            stars: {type: integer, minimum: 4, maximum: 5, exclusiveMinimum: true, nullable: true}
            manager: {$ref: "#/components/schemas/Contact"}
