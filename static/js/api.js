const reference = document.getElementById("reference");

// Swagger UI's own layout would add a second title and main landmark, and a badge from an outside host.
const endpointsOnlyPlugin = ({ React: { createElement } }) => ({
  components: {
    EndpointsOnly: ({ getComponent, specSelectors }) =>
      specSelectors.loadingStatus() === "success"
        ? createElement(
            "div",
            { className: "swagger-ui" },
            ...["SvgAssets", "AuthorizeBtnContainer", "operations"].map((name) => createElement(getComponent(name, true))),
          )
        : createElement("p", null, specSelectors.loadingStatus() === "failed" ? "The schema could not be loaded." : "Loading…"),
  },
});

// The API token is held in memory only, until the page unloads.
SwaggerUIBundle({
  domNode: reference,
  url: reference.dataset.schema,
  plugins: [endpointsOnlyPlugin],
  layout: "EndpointsOnly",
  syntaxHighlight: false,
});
