//! The OpenAPI document, derived from the table of routes and their types.

use schemars::generate::SchemaSettings;
use schemars::{Schema, SchemaGenerator};
use serde_json::{Value, json};

use super::route::Describe;
use super::{Route, routes as all_routes};
use crate::api::{ErrorReply, Nothing};
use crate::schema;

const ERRORS: [(&str, &str); 4] = [
    ("400", "Bad input"),
    ("401", "The token is missing or wrong"),
    ("4XX", "Refused: 403 a wrong PIN, 404 no such run, 409 a conflict, 413 a body over 1 MiB, 429 too many tries"),
    ("500", "The request was sound, and could not be carried out"),
];

pub(super) fn routes() -> Vec<Route> {
    vec![Route::get("/openapi.json", "Get this document", |_, _, _: Nothing| Ok(document()))]
}

/// Describes the routes that take the API token. The rest are pages for a browser.
pub fn document() -> Value {
    let shared = SchemaSettings::draft2020_12().with(|it| it.definitions_path = "/components/schemas".into());
    let mut replies = shared.for_serialize().into_generator();
    let mut paths = json!({});
    for route in all_routes().iter().filter(|route| route.needs_token) {
        paths[route.pattern][route.method.as_str().to_lowercase()] = operation(route, &mut replies);
    }
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "donegate",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "Unknown fields of a request are ignored, and null means absent.",
            "license": {"name": env!("CARGO_PKG_LICENSE"), "identifier": env!("CARGO_PKG_LICENSE")},
        },
        "servers": [{"url": "/", "description": "The `url` in endpoint.json"}],
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {
                "token": {"type": "http", "scheme": "bearer", "description": "The `token` in endpoint.json"},
            },
            "schemas": replies.take_definitions(true),
        },
    })
}

fn operation(route: &Route, replies: &mut SchemaGenerator) -> Value {
    let words = route.pattern.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    let id = format!("{}-{}", route.method.as_str().to_lowercase(), words.collect::<Vec<_>>().join("-"));
    let content = route.reply.map_or_else(|| json!({"*/*": {}}), |reply| as_json(&reply(replies)));
    let mut operation = json!({
        "operationId": id,
        "summary": route.summary,
        "parameters": path_parameter(route.pattern).into_iter().chain(query_parameters(route)).collect::<Value>(),
        "responses": {"200": {"description": "Done", "content": content}},
    });
    let error = as_json(&replies.subschema_for::<ErrorReply>());
    for (status, description) in ERRORS {
        operation["responses"][status] = json!({"description": description, "content": error});
    }
    if let Some(request) = route.request {
        let body = input(request, schema::of_input(SchemaSettings::draft2020_12()));
        operation["requestBody"] = json!({"required": body.get("required").is_some(), "content": as_json(&body)});
    }
    operation
}

fn path_parameter(pattern: &str) -> Option<Value> {
    let name = pattern.split_once('{')?.1.split_once('}')?.0;
    Some(json!({"name": name, "in": "path", "required": true, "schema": {"type": "string", "minLength": 1}}))
}

fn query_parameters(route: &Route) -> Vec<Value> {
    let settings = SchemaSettings::draft2020_12().with(|it| it.inline_subschemas = true);
    let query = route.query.map(|query| input(query, settings).to_value()).unwrap_or_default();
    let parameter = |(name, field): (&String, &Value)| {
        let required = query["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
        let mut schema = field.clone();
        // A query has no null: what is absent is left out.
        if let Some(Value::Array(types)) = schema.get_mut("type") {
            types.retain(|name| name != "null");
        }
        json!({"name": name, "in": "query", "required": required, "schema": schema})
    };
    query["properties"].as_object().into_iter().flatten().map(parameter).collect()
}

fn input(describe: Describe, settings: SchemaSettings) -> Schema {
    let mut generator = settings.into_generator();
    let mut schema = describe(&mut generator);
    generator.transforms_mut().for_each(|transform| transform.transform(&mut schema));
    schema
}

fn as_json(schema: &Schema) -> Value {
    json!({"application/json": {"schema": schema}})
}
