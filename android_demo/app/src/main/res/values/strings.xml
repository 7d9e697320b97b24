<?xml version="1.0" encoding="utf-8"?>
<resources>
    <string name="app_name">keras_skim</string>
    <string name="text_hint">A sentence about a film</string>
    <string name="classify">Classify</string>
    <string name="examples_title">Examples</string>
    <string-array name="examples">
        <item>A warm, funny and beautifully acted film.</item>
        <item>A dull, witless mess.</item>
        <item>Never dull, and never less than clever.</item>
        <item>It wants to be moving, but it isn\'t.</item>
    </string-array>

    <string name="verdict">%1$s, %2$.0f%% confident</string>
    <string name="unfamiliar">%1$s, for an unfamiliar text</string>
    <string name="no_label">No label</string>
    <string name="by_skim">The skim model answered on this device, in %1$.1f ms.</string>
    <string name="by_skim_alone">The skim model answered in %1$.1f ms. This text is hard: with a server, it would go to the reader.</string>
    <string name="by_reader">The gate fired, and the reader answered from the server, in %1$.1f ms.</string>
    <string name="by_fallback">The gate fired, but the reader could not answer, so the skim model did, in %1$.1f ms.</string>
    <string name="kept">Kept on the device: %1$d%% (%2$d of %3$d)</string>

    <string name="server_title">Server</string>
    <string name="address_hint">Address. Without one, no text leaves.</string>
    <string name="token_hint">Token, if the server has one</string>
    <string name="save">Save</string>
    <string name="update">Update the model</string>
    <string name="model">Model %1$s</string>

    <string name="saved">Saved.</string>
    <string name="needs_https">This build allows only https:// addresses.</string>
    <string name="stale">The server has another model. You can update to it.</string>
    <string name="updated">The model was updated.</string>
    <string name="current">The model is already the server\'s.</string>
</resources>
